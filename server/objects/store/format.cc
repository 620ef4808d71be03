#include "server/objects/store/format.h"

#include <zlib.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

using Json = nlohmann::json;

constexpr absl::string_view kMagic = "linalgd-store ";
constexpr int kVersion = 1;
// A head ends with the checksum of the rest of it, in hexadecimal on a line of its own.
constexpr size_t kCheckedHeadBytes = kHeadBytes - 9;

std::string ChecksumLine(std::string& head) {
  return absl::StrFormat("%08x\n", Crc32(BytesOf(head).first(kCheckedHeadBytes)));
}

// Throws for what is no integer from 0 up. One that is too large becomes T's largest.
template <typename T = int64_t>
T Natural(const Json& value) {
  return static_cast<T>(std::min<uint64_t>(value.get_ref<const Json::number_unsigned_t&>(),
                                           std::numeric_limits<T>::max()));
}
const Json::array_t& List(const Json& value) { return value.get_ref<const Json::array_t&>(); }
const Json::object_t& Fields(const Json& value) { return value.get_ref<const Json::object_t&>(); }

Json ToJson(const ArrayType& type) { return {{"dtype", type.dtype.name()}, {"shape", type.shape}}; }

Json ToJson(const StoredArray& array) {
  const DType dtype = array.type.dtype;
  const std::string code = dtype.row().numpy_code;
  Json json = ToJson(array.type);
  json["numpy_dtype"] = code.empty() ? absl::StrCat("V", dtype.size()) : "<" + code;
  json["offset"] = array.offset;
  json["crc32"] = array.crc32;
  return json;
}

Json Describe(const StoredArray& array) { return {{"kind", "array"}, {"array", ToJson(array)}}; }

Json Describe(const StoredFactorization& f) {
  Json json = ToJson(f.type.input);
  json["kind"] = "factorization";
  json["method"] = Name(f.type.method);
  json["values_only"] = f.type.values_only;
  json["tolerance"] = f.tolerance;
  for (const auto& [name, array] : f.arrays) json["arrays"][name] = ToJson(array);
  return json;
}

Json Describe(const StoredProgram& program) {
  return {{"kind", "program"}, {"source", ToJson(program.source)}, {"holds", program.holds}};
}

// Throws where the JSON has the wrong form.
class ManifestParser {
 public:
  explicit ManifestParser(int64_t end_of_arrays) : end_(end_of_arrays) {}

  absl::StatusOr<Manifest> Parse(const Json& json) {
    for (const Json& object : List(json.at("objects"))) {
      LINALGD_ASSIGN_OR_RETURN(StoredObject parsed, ObjectFrom(object));
      manifest_.objects.push_back(std::move(parsed));
    }
    const Json::object_t& members = Fields(json.at("members"));
    if (members.empty()) return InvalidArgument("it has no members");
    LINALGD_RETURN_IF_ERROR(wire::CheckMemberCount(members.size()));
    for (const auto& [key, place] : members) {
      LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("key", key));
      LINALGD_ASSIGN_OR_RETURN(manifest_.members[key], PlaceFrom(place));
    }
    return std::move(manifest_);
  }

 private:
  absl::StatusOr<size_t> PlaceFrom(const Json& json) const {
    const auto place = Natural<size_t>(json);
    if (place >= manifest_.objects.size()) return InvalidArgument("there is no object ", place);
    return place;
  }

  static absl::StatusOr<ArrayType> TypeFrom(const Json& json) {
    LINALGD_ASSIGN_OR_RETURN(const DType dtype, DType::Parse(json.at("dtype").get<std::string>()));
    Shape shape;
    for (const Json& extent : List(json.at("shape"))) shape.push_back(Natural(extent));
    return CheckedResult(dtype, std::move(shape));
  }

  absl::StatusOr<StoredArray> ArrayFrom(const Json& json) {
    LINALGD_ASSIGN_OR_RETURN(const ArrayType type, TypeFrom(json));
    const int64_t offset = Natural(json.at("offset"));
    const int64_t size = ByteCount(type.dtype, type.shape);
    if (std::max(offset, total_) > end_ - size) {
      return InvalidArgument("its arrays do not fit in the file");
    }
    total_ += size;
    return StoredArray{type, offset, Natural<uint32_t>(json.at("crc32"))};
  }

  absl::StatusOr<StoredFactorization> FactorizationFrom(const Json& json) {
    const auto name = json.at("method").get<std::string>();
    const MethodRow* const row = std::ranges::find(kMethods, name, &MethodRow::name);
    if (row == std::end(kMethods)) return InvalidArgument("it has a method that is not known");
    LINALGD_ASSIGN_OR_RETURN(const ArrayType input, TypeFrom(json));
    StoredFactorization f{.tolerance = json.at("tolerance").get<double>()};
    FactorizeOptions options{.values_only = json.at("values_only").get<bool>()};
    if (row->takes_tolerance) options.tolerance = f.tolerance;
    LINALGD_ASSIGN_OR_RETURN(f.type, FactorizeResult(row->kind, input, options));
    for (const auto& [part, array] : Fields(json.at("arrays"))) {
      LINALGD_ASSIGN_OR_RETURN(f.arrays[part], ArrayFrom(array));
    }
    return f;
  }

  absl::StatusOr<StoredProgram> ProgramFrom(const Json& json) {
    StoredProgram program;
    LINALGD_ASSIGN_OR_RETURN(program.source, ArrayFrom(json.at("source")));
    if (ByteCount(program.source.type.dtype, program.source.type.shape) > wire::kMaxMessageBytes) {
      return InvalidArgument("a program is larger than a message");
    }
    for (const Json& pair : List(json.at("holds"))) {
      LINALGD_ASSIGN_OR_RETURN(const size_t place, PlaceFrom(pair.at(1)));
      if (std::holds_alternative<StoredProgram>(manifest_.objects[place])) {
        return InvalidArgument("a program holds a program");
      }
      program.holds[Natural<uint64_t>(pair.at(0))] = place;
    }
    return program;
  }

  absl::StatusOr<StoredObject> ObjectFrom(const Json& json) {
    const Json& kind = json.at("kind");
    if (kind == "array") return ArrayFrom(json.at("array"));
    if (kind == "factorization") return FactorizationFrom(json);
    if (kind == "program") return ProgramFrom(json);
    return InvalidArgument("it has a kind of object that is not known");
  }

  const int64_t end_;
  int64_t total_ = 0;
  Manifest manifest_;
};

}  // namespace

uint32_t Crc32(absl::Span<const std::byte> bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;  // zlib takes a null pointer as a new start.
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

absl::Status WriteHead(File& file, const Head& head) {
  const Json json = {{"name", head.name},
                     {"generation", head.generation},
                     {"manifest_offset", head.manifest_offset},
                     {"file_size", head.file_size},
                     {"manifest_crc32", head.manifest_crc32}};
  std::string text = absl::StrCat(kMagic, kVersion, "\n", json.dump(), "\n");
  text.resize(kCheckedHeadBytes, ' ');
  text += ChecksumLine(text);
  return file.Write(0, BytesOf(text));
}

absl::StatusOr<Head> ReadHead(const File& file) {
  std::string text(kHeadBytes, '\0');
  LINALGD_ASSIGN_OR_RETURN(const size_t count, file.Read(0, BytesOf(text)));
  absl::string_view rest(text.data(), std::min(count, kCheckedHeadBytes));
  const bool has_magic = absl::ConsumePrefix(&rest, kMagic);
  const absl::string_view number = rest.substr(0, rest.find('\n'));
  int version = 0;
  if (has_magic && absl::SimpleAtoi(number, &version) && version > kVersion) {
    return FailedPrecondition("its stored file has format ", version,
                              ", and this server reads up to format ", kVersion,
                              "; use a newer server, or publish it again");
  }
  if (count < text.size()) return Damaged("it is cut short at ", count, " bytes");
  if (version != kVersion || !text.ends_with(ChecksumLine(text))) {
    return Damaged("its head has the wrong checksum");
  }
  try {
    const Json json = Json::parse(rest.substr(number.size()));
    return Head{json.at("name").get<std::string>(),
                static_cast<uint64_t>(Natural(json.at("generation"))),
                Natural(json.at("manifest_offset")), Natural(json.at("file_size")),
                Natural<uint32_t>(json.at("manifest_crc32"))};
  } catch (const Json::exception&) {
    return Damaged("its head is malformed");
  }
}

absl::Status WriteManifest(File& file, const Manifest& manifest, Head& head) {
  Json json = {{"members", manifest.members}};
  for (const StoredObject& object : manifest.objects) {
    json["objects"].push_back(std::visit([](const auto& one) { return Describe(one); }, object));
  }
  std::string text = json.dump() + "\n";
  if (std::ssize(text) > kMaxManifestBytes) {
    return ResourceExhausted(manifest.objects.size(), " objects are too many to store as one name");
  }
  head.file_size = head.manifest_offset + std::ssize(text);
  head.manifest_crc32 = Crc32(BytesOf(text));
  return file.Write(head.manifest_offset, BytesOf(text));
}

absl::StatusOr<Manifest> ReadManifest(const File& file, const Head& head) {
  LINALGD_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  if (size != head.file_size) {
    return Damaged(size < head.file_size ? "it is cut short" : "it has grown", ", from ",
                   head.file_size, " bytes to ", size);
  }
  const int64_t length = size - head.manifest_offset;
  if (length <= 0 || length > kMaxManifestBytes) return Damaged("its head is malformed");
  std::string text(length, '\0');
  LINALGD_RETURN_IF_ERROR(file.Read(head.manifest_offset, BytesOf(text)).status());
  if (Crc32(BytesOf(text)) != head.manifest_crc32) {
    return Damaged("its manifest has the wrong checksum");
  }
  try {
    absl::StatusOr<Manifest> manifest =
        ManifestParser(head.manifest_offset).Parse(Json::parse(text));
    if (manifest.ok()) return manifest;
    // Its checksum is right, so it is what somebody wrote.
    return FailedPrecondition("its stored file is not one that this server can load: ",
                              manifest.status().message());
  } catch (const Json::exception&) {
    return Damaged("its manifest is malformed");
  }
}

}  // namespace linalgd::server
