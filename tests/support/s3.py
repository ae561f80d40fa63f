"""A real S3 server, SeaweedFS, on loopback."""

import json
from contextlib import suppress

from pyarrow import fs

from support.brokers import Broker, free_port
from support.needs import program

KEY, SECRET, REGION = "test-key", "not-a-real-secret", "us-east-1"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]


def use_fake_credentials(patch, environ):
    for name in [name for name in environ if name.startswith("AWS_")]:
        patch.delenv(name)
    patch.setenv("AWS_ACCESS_KEY_ID", KEY)
    patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    patch.setenv("AWS_REGION", REGION)
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")


class S3(Broker):
    def command(self):
        login = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (logins := self.folder / "s3.json").write_text(json.dumps({"identities": [login]}))
        return [
            program("weed"), "server", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
            "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=0",
            "-s3", f"-s3.port={self.port}", f"-s3.config={logins}", "-s3.port.iceberg=0",
            *(f"-{name}={free_port()}" for name in (*_PORTS, "s3.port.grpc")),
        ]  # fmt: skip

    @property
    def files(self):
        return fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region=REGION,
            scheme="http",
            endpoint_override=f"127.0.0.1:{self.port}",
            allow_bucket_creation=True,
        )

    def answers(self):
        assert self.process.poll() is None, "SeaweedFS did not start"
        with suppress(OSError):
            self.files.create_dir("org")
            with self.files.open_output_stream("org/ready") as stream:
                stream.write(b"ready")
            return True
        return False
