"""The generated stubs alone are a working client."""

import shutil
import subprocess

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, json_format

from linalgd.v1 import ops_pb2, service_pb2, types_pb2, unary_pb2
from servers import ROOT


def test_attach_and_solve_work_in_one_run(server, s):
    s.publish("bare", s.factorize(np.array([[2.0, 1.0], [1.0, 3.0]]), "lu"))
    ops = [
        {"attach": {"name": "bare", "members": [{"new_handle": 1}]}},
        {"solve": {"factorization": 1, "b": {"tensor": {"shape": [2], "values": [3, 5]}}}},
    ]
    response = server.call("Run", json_format.ParseDict({"ops": ops}, service_pb2.RunRequest()))
    assert list(response.results[1].tensor.values) == pytest.approx([0.8, 1.4])


@pytest.mark.skipif(not shutil.which("protoc"), reason="protoc is not installed")
def test_the_stubs_are_those_of_the_contract(tmp_path):
    image = tmp_path / "image"
    protos = sorted(ROOT.glob("proto/linalgd/v1/*.proto"))
    subprocess.run(["protoc", "-I", ROOT / "proto", "-o", image, *protos], check=True)

    def without_json_names(messages):
        for message in messages:
            without_json_names(message.nested_type)
            for field in message.field:
                field.ClearField("json_name")

    stubs = {m.DESCRIPTOR.name: m.DESCRIPTOR for m in (ops_pb2, service_pb2, types_pb2, unary_pb2)}
    for wanted in descriptor_pb2.FileDescriptorSet.FromString(image.read_bytes()).file:
        ours = descriptor_pb2.FileDescriptorProto.FromString(stubs[wanted.name].serialized_pb)
        without_json_names([*wanted.message_type, *ours.message_type])
        assert ours == wanted, "run scripts/python-stubs"
