//! A client of an API server, from a kubeconfig that kubectl would connect with.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::{Body, ClientBuilder, ConfigExt, DynBody};
use kube::config::Kubeconfig;
use rustls::ClientConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::ExposeSecret;
use tower::util::BoxService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::dial::{dial, proxy_from_environment};
use crate::trust::{self, Bundle};

pub type Builder = ClientBuilder<BoxService<Request<Body>, Response<Box<DynBody>>, BoxError>>;

/// A kubeconfig gives each of its PEM texts inline or in a file.
fn pem(inline: Option<&str>, file: Option<&str>) -> Result<Option<Vec<u8>>, BoxError> {
    match (inline.filter(|it| !it.is_empty()), file.filter(|it| !it.is_empty())) {
        (Some(encoded), _) => Ok(Some(BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], ""))?)),
        (None, Some(path)) => Ok(Some(std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?)),
        (None, None) => Ok(None),
    }
}

/// kube's own way here also reads `NO_PROXY`, by other rules than Go's. `proxy_url` is only the kubeconfig's.
pub fn config(kubeconfig: &Kubeconfig, context: Option<&str>) -> Result<Config, BoxError> {
    let name = context.or(kubeconfig.current_context.as_deref()).ok_or("it has no current-context")?;
    let context = kubeconfig.contexts.iter().find(|it| it.name == name).and_then(|it| it.context.as_ref());
    let context = context.ok_or_else(|| format!("it has no context {name}"))?;
    let cluster = kubeconfig.clusters.iter().find(|it| it.name == context.cluster).and_then(|it| it.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| format!("it has no cluster {}", context.cluster))?;
    let user = kubeconfig.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref());

    let mut config = Config::new(cluster.server.as_deref().ok_or("its cluster has no server")?.parse()?);
    let authorities = pem(cluster.certificate_authority_data.as_deref(), cluster.certificate_authority.as_deref())?;
    let authorities = authorities.map(|pem| trust::certificates(&pem)).transpose()?;
    config.root_cert = authorities.map(|all| all.iter().map(|certificate| certificate.to_vec()).collect());
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = cluster.proxy_url.as_deref().filter(|url| !url.is_empty()).map(str::parse).transpose()?;
    config.auth_info = user.and_then(|user| user.auth_info.clone()).unwrap_or_default();
    if let Some(exec) = config.auth_info.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = Some(cluster.try_into()?);
    }
    if let Some(namespace) = context.namespace.as_ref().filter(|namespace| !namespace.is_empty()) {
        config.default_namespace.clone_from(namespace);
    }
    Ok(config)
}

/// True if using it would run a program or read a file.
pub fn reaches_out(kubeconfig: &Kubeconfig) -> bool {
    let mut users = kubeconfig.auth_infos.iter().filter_map(|user| user.auth_info.as_ref());
    let mut clusters = kubeconfig.clusters.iter().filter_map(|cluster| cluster.cluster.as_ref());
    clusters.any(|cluster| cluster.certificate_authority.is_some())
        || users.any(|user| {
            let files = [&user.token_file, &user.client_certificate, &user.client_key];
            user.exec.is_some() || user.auth_provider.is_some() || files.iter().any(|file| file.is_some())
        })
}

fn tls(config: &Config) -> Result<ClientConfig, BoxError> {
    let mut rest = config.clone();
    let user = &mut rest.auth_info;
    let chain = pem(user.client_certificate_data.take().as_deref(), user.client_certificate.take().as_deref())?;
    let key =
        pem(user.client_key_data.take().as_ref().map(|it| it.expose_secret()), user.client_key.take().as_deref())?;
    let mut tls = rest.rustls_client_config()?;
    if let Some(chain) = chain {
        // The parser's error quotes the key.
        let key = PrivateKeyDer::from_pem_slice(&key.ok_or("its client certificate has no key")?)
            .map_err(|_| "its client key is not valid PEM")?;
        // Unlike `from_der`, this does not parse the certificate, which rustls cannot if it is of X.509 version 1.
        let identity =
            CertifiedKey::new(trust::certificates(&chain)?, trust::provider().key_provider.load_private_key(key)?);
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    if let Some(roots) = config.root_cert.clone().filter(|_| !config.accept_invalid_certs) {
        tls.dangerous().set_certificate_verifier(Arc::new(Bundle::alone(roots.into_iter().map(Into::into).collect())?));
    }
    Ok(tls)
}

/// It repeats no request.
pub fn client(config: &Config) -> Result<Builder, BoxError> {
    let proxy = match &config.proxy_url {
        Some(url) => {
            let proxy = Matcher::builder().all(url.to_string()).build().intercept(&config.cluster_url);
            Some(proxy.ok_or("its proxy-url starts with none of http://, https:// and socks5://")?)
        }
        None => proxy_from_environment(&config.cluster_url),
    };
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls(config)?).https_or_http();
    if let Some(name) = config.tls_server_name.clone().filter(|name| !name.is_empty()) {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let dialer = tower::service_fn(move |target: Uri| dial(target, proxy.clone()));
    let mut connector = TimeoutConnector::new(https.enable_http1().wrap_connector(dialer));
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    connector.set_write_timeout(config.write_timeout);
    let http =
        hyper_util::client::legacy::Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http)
        .map_response(|reply: Response<_>| {
            reply.map(|body| Box::new(BodyExt::map_err(body, BoxError::from)) as Box<DynBody>)
        });
    Ok(ClientBuilder::new(service.boxed(), config.default_namespace.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_key_is_not_quoted() {
        let mut config = Config::new(Uri::from_static("https://127.0.0.1:1"));
        let on_one_line = BASE64_STANDARD.encode("-----BEGIN PRIVATE KEY----- c2VjcmV0 -----END PRIVATE KEY-----");
        config.auth_info.client_certificate_data = Some(on_one_line.clone());
        config.auth_info.client_key_data = Some(on_one_line.into());
        config.root_cert = Some(Vec::new());
        provider().install_default().ok();
        assert_eq!(tls(&config).unwrap_err().to_string(), "its client key is not valid PEM");
    }

    fn provider() -> rustls::crypto::CryptoProvider {
        Arc::unwrap_or_clone(trust::provider())
    }
}
