//! A BMC's address, as the baremetal-operator reads it.

use url::Url;

const WITH_VIRTUAL_MEDIA: [&str; 4] =
    ["redfish-virtualmedia", "idrac-virtualmedia", "ilo5-virtualmedia", "redfish-uefihttp"];
const WITHOUT_VIRTUAL_MEDIA: [&str; 5] = ["redfish", "idrac-redfish", "ilo5-redfish", "ipmi", "libvirt"];
/// The baremetal-operator has dropped these, and some of OpenShift's builds still have them.
const DROPPED: [&str; 6] = ["irmc", "ibmc", "idrac", "ilo4", "ilo4-virtualmedia", "ilo5"];

#[derive(Debug)]
pub struct Bmc {
    pub driver: String,
    /// The same for two spellings of one system's address.
    pub system: String,
}

fn is_host(host: &str) -> bool {
    !host.chars().all(|c| c.is_ascii_digit() || c == '.') || host.parse::<std::net::Ipv4Addr>().is_ok()
}

impl Bmc {
    /// No error quotes the address, which may hold a password.
    pub fn parse(address: &str) -> Result<Self, String> {
        if address.contains(char::is_whitespace) {
            return Err("has a space in it".to_owned());
        }
        if address.matches(":/").count() > 1 || address.contains(":/") != address.contains("://") {
            return Err("must have one scheme, followed by ://".to_owned());
        }
        let (scheme, rest) = address.split_once("://").unwrap_or(("ipmi", address.trim_start_matches("ipmi:")));
        let scheme = scheme.to_lowercase();
        let (driver, transport) = scheme.split_once('+').unwrap_or((&scheme, ""));
        let is_ipmi = matches!(driver, "ipmi" | "libvirt");
        let is_known = Self::drivers().chain(DROPPED).any(|known| known == driver);
        let default_port = match transport {
            "" if is_ipmi => 623,
            "" | "https" if is_known && !is_ipmi => 443,
            "http" if is_known && !is_ipmi => 80,
            _ if scheme.contains([':', '@']) => return Err("must start with its scheme".to_owned()),
            _ => return Err(format!("Metal3 knows no scheme {scheme}")),
        };
        // Go takes the zone of a link-local address, which the URL standard has dropped.
        let zoned =
            rest.split_once("%25").and_then(|(before, zone)| Some(format!("{before}]{}", zone.split_once(']')?.1)));
        let url = Url::parse(&format!("bmc://{}", zoned.as_deref().unwrap_or(rest))).ok();
        let url = url.filter(|url| url.host_str().is_some_and(is_host));
        let url = url.ok_or("has no valid host and port. An IPv6 address needs [ ] around it")?;
        let (host, port) = (url.host_str().unwrap_or_default().to_lowercase(), url.port().unwrap_or(default_port));
        let query = url.query().unwrap_or_default();
        Ok(Self {
            driver: driver.to_owned(),
            system: format!("{host}:{port}{}?{query}", url.path().trim_end_matches('/')),
        })
    }

    pub fn drivers() -> impl Iterator<Item = &'static str> {
        WITH_VIRTUAL_MEDIA.into_iter().chain(WITHOUT_VIRTUAL_MEDIA)
    }

    pub fn is_dropped(&self) -> bool {
        DROPPED.contains(&self.driver.as_str())
    }

    /// Over iPXE a live ISO's kernel starts, and then does not find the rest of the ISO.
    pub fn lacks_virtual_media(&self) -> bool {
        WITHOUT_VIRTUAL_MEDIA.contains(&self.driver.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_system_are_equal_and_its_neighbours_differ() {
        let system = |address: &str| Bmc::parse(address).unwrap().system;
        let plain = system("redfish-virtualmedia://bmc.example/redfish/v1/Systems/1");
        assert_eq!(system("redfish+https://BMC.example:443/redfish/v1/Systems/1/"), plain);
        assert_ne!(system("redfish://bmc.example/redfish/v1/Systems/2"), plain);
        assert_eq!(system("192.0.2.1"), system("ipmi://192.0.2.1:623"));
        assert_ne!(system("192.0.2.1:6230"), system("192.0.2.1:6231"));
        assert_eq!(system("ipmi://[2001:db8:0::1]"), system("[2001:db8::1]:623"));
    }

    #[test]
    fn an_unknown_scheme_or_a_missing_host_is_refused() {
        for address in ["https://bmc", "redfish-virtual-media://bmc", "ipmi+https://bmc", "redfish+ftp://bmc"] {
            assert!(Bmc::parse(address).unwrap_err().contains("knows no scheme"), "{address}");
        }
        assert!(Bmc::parse("redfish:///redfish/v1").unwrap_err().contains("no valid host"));
    }

    #[test]
    fn a_slip_is_named_and_no_password_quoted() {
        for (address, cause) in [
            ("root:secret@https://bmc", "must start with its scheme"),
            ("redfish://https://bmc", "one scheme"),
            ("redfish:/bmc", "one scheme"),
            ("redfish://bmc ", "a space"),
            ("redfish://192.0.2.300", "no valid host"),
            ("redfish://2001:db8::1/redfish", "needs [ ]"),
        ] {
            let error = Bmc::parse(address).unwrap_err();
            assert!(error.contains(cause) && !error.contains("secret"), "{address}: {error}");
        }
        assert!(Bmc::parse("redfish://[fe80::1%25eth0]:443/redfish").is_ok());
    }
}
