"""The live ISO, with the baremetal-operator driving a real Ironic."""

import requests

from ..errors import expect
from ..lab import Lab
from ..objects import Json, dig, name_of, put
from ..programs import ironic
from ..serving import Handler, serve
from ..simulated.bmc import Bmcs
from ..site import Site

OURS, BYSTANDER, FILES_PORT = 1, 2, 8081
CLEANING_AGENT = f"http://127.0.0.1:{FILES_PORT}/ironic-python-agent.iso"
CLEAN_AND_RELEASE = '{"spec": {"automatedCleaningMode": "metadata", "image": null}}'


class AnyFile(Handler):
    def do_GET(self) -> None:
        self.reply(200, b"an image", {})

    do_HEAD = do_GET


def behind(bmcs: Bmcs, number: int, host: Json) -> Json:
    system = f"/redfish/v1/Systems/{ironic.system_id(number)}"
    put(host, "spec.bmc.address", f"redfish-virtualmedia+http://127.0.0.1:{bmcs.port}{system}")
    return host


def live_iso(lab: Lab) -> str:
    def boot(system: str, image: str) -> None:
        if system == ironic.system_id(OURS):
            lab.servers.boot(OURS, requests.get(image, timeout=60).text, site.one("BareMetalHost")["metadata"]["uid"])

    serve(FILES_PORT, AnyFile)
    bmcs = Bmcs(ironic.start_emulator([OURS, BYSTANDER]), boot)
    ours, bystanders = (bmcs.systems[ironic.system_id(number)] for number in (OURS, BYSTANDER))
    ironic.start_conductor("first")
    hub = lab.hub_with_providers({"IRONIC_ENDPOINT": f"{ironic.URL}/v1/", "DEPLOY_ISO_URL": CLEANING_AGENT})

    site, other = Site(lab, hub, "ironic"), Site(lab, hub, "bystander")
    site.prepare([behind(bmcs, OURS, *site.hosts("control-plane", [OURS]))])
    # A host that is none of ours shows that Ironic does arm an ISO again, and does clean.
    other.prepare([bystander := behind(bmcs, BYSTANDER, *other.hosts("none", [BYSTANDER]))])
    put(bystander, "spec.image", {"url": f"http://127.0.0.1:{FILES_PORT}/live.iso", "format": "live-iso"})
    put(bystander, "spec.automatedCleaningMode", "disabled")
    other.apply([bystander])
    site.install(site.template("-single-node-live-iso"))
    expect("inserted ISOs, and how they were armed", (len(ours.inserted), ours.armed), (1, ["Once"]))

    site.until(
        "the host to be detached", lambda: dig(site.one("BareMetalHost"), "status.operationalStatus") == "detached"
    )
    other.until("the bystander", lambda: dig(other.one("BareMetalHost"), "status.provisioning.state") == "provisioned")
    inserted = len(bystanders.inserted)
    ironic.start_conductor("second")
    other.until("the new conductor to insert the bystander's ISO again", lambda: len(bystanders.inserted) > inserted)
    nodes = requests.get(f"{ironic.URL}/v1/nodes", headers={"X-OpenStack-Ironic-API-Version": "latest"}, timeout=60)
    expect("Ironic's nodes", [it["name"] for it in nodes.json()["nodes"]], [f"{other.name}~{name_of(bystander)}"])

    other.kubectl("patch", "bmh", name_of(bystander), "--type=merge", "-p", CLEAN_AND_RELEASE)
    site.delete()
    other.until("Ironic to start cleaning the bystander", lambda: CLEANING_AGENT in bystanders.inserted)
    expect("inserted ISOs, and boots", (len(ours.inserted), ours.armed, site.boots()), (1, ["Once"], [1]))
    return (
        "the ISO is inserted and boots once, a new conductor arms only a bystander again, and deletion cleans nothing"
    )
