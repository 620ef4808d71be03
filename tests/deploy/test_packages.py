import json
import os
import re
from pathlib import Path

import chart
import pytest
import yaml
from processes import BIN, BUILD, DEPLOY, ROOT, run

VERSION = re.search(r"project\(linalgd VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
PROGRAMS = ["linalgd", "linalg", "linalg-load"]
COMPOSE = ["docker-compose", "-f", DEPLOY / "compose/compose.yaml"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second")


def test_an_outside_project_links_the_installed_client(prefix, tmp_path):
    run(
        "cmake",
        "-S",
        Path(__file__).with_name("consumer"),
        "-B",
        tmp_path,
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "consumer", env=os.environ | {"PATH": str(prefix / "bin")}) == "2.5\n"
    assert not re.search("blas|cuda", run("ldd", tmp_path / "consumer"))


def test_everything_has_the_same_version(prefix):
    for program in PROGRAMS:
        assert run(prefix / "bin" / program, "--version").split() == [program, VERSION]
    about = yaml.safe_load((chart.CHART / "Chart.yaml").read_text())
    assert about["version"] == about["appVersion"] == VERSION
    for path in ("compose/compose.yaml", "compose/cpu.yaml", "image/Dockerfile"):
        assert set(re.findall(r"linalgd:([\d.]+)", (DEPLOY / path).read_text())) == {VERSION}


def test_the_debian_packages_hold_what_they_should(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    has_cuda = "libcublas" in run("ldd", BIN / "linalgd")
    (server,) = tmp_path.glob(f"linalgd{'-cuda' * has_cuda}_{VERSION}_*.deb")
    files = {
        line.split()[-1] for line in run("dpkg-deb", "-c", server).splitlines() if line[0] == "-"
    }
    assert files == {
        "./usr/lib/systemd/system/linalgd.service",
        *(f"./usr/bin/{p}" for p in PROGRAMS),
    }
    assert "libgrpc++" in run("dpkg-deb", "-f", server, "Depends")
    assert ("libcublas" in run("dpkg-deb", "-f", server, "Recommends")) == has_cuda
    (client,) = tmp_path.glob(f"liblinalgd-dev_{VERSION}_*.deb")
    assert "/cmake/linalgd/linalgd-config.cmake" in run("dpkg-deb", "-c", client)


def test_systemd_understands_the_unit(prefix, tmp_path):
    text = (prefix / "lib/systemd/system/linalgd.service").read_text()
    unit = tmp_path / "linalgd.service"
    unit.write_text(text.replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    # It only warns of a key that it does not know.
    assert "linalgd" not in run("sh", "-c", 'systemd-analyze verify "$0" 2>&1', unit)


def test_the_unit_asks_for_every_device_file_that_cuda_opens():
    unit = (DEPLOY / "systemd/linalgd.service").read_text()
    # With --unified-memory, nvidia-modprobe makes the files of that module alone.
    asked = {
        ("uvm" if "--unified-memory" in flags else "gpu", int(minor))
        for flags in re.findall(r"^ExecStartPre=-\+\S*nvidia-modprobe (.*)", unit, re.MULTILINE)
        for minor in re.findall(r"--create-nvidia-device-file=(\d+)", flags)
    }
    assert asked == {("gpu", 0), ("gpu", 255), ("uvm", 0)}


def test_compose_reserves_a_gpu_unless_told_not_to():
    def services(*more):
        return json.loads(run(*COMPOSE, *more, "config", "--format=json"))["services"]

    gpu, cpu = services(), services("-f", DEPLOY / "compose/cpu.yaml")
    assert gpu["linalgd"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    assert "deploy" not in cpu["linalgd"]
    assert cpu["linalgd"]["build"]["target"] == "cpu"
    stored = services("-f", DEPLOY / "compose/store.yaml")["linalgd"]
    assert stored["command"] == [*gpu["linalgd"]["command"], "--store", "/var/tmp/store"]
    assert {volume["target"] for volume in stored["volumes"]} == {"/tmp", "/var/tmp"}
    assert {port["host_ip"] for service in gpu.values() for port in service["ports"]} == {
        "127.0.0.1"
    }
