#include "server/config/certificates.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "core/array/status_macros.h"
#include "proto/text_file.h"

namespace linalgd::server {
namespace {

absl::StatusOr<std::string> Read(const char* key, const std::string& file) {
  absl::StatusOr<std::string> text = wire::ReadTextFile(file);
  LINALGD_RETURN_IF_ERROR(WithContext(key, text.status()));
  return text;
}

// Tries the copies of `files`, which cannot change meanwhile. An empty `authority` is none.
absl::Status Check(const TlsConfig& files, const std::string& identity,
                   const std::string& authority) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto refuse = [](const char* key, const std::string& file, const char* expected) {
    ERR_clear_error();
    return InvalidArgument(key, ": ", file, " is not ", expected);
  };
  if (SSL_CTX_use_certificate_chain_file(context.get(), identity.c_str()) != 1) {
    return refuse("tls.cert_file", files.cert_file, "a certificate in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), identity.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return refuse("tls.key_file", files.key_file,
                  "the certificate's key in PEM, without a password");
  }
  if (!authority.empty() &&
      SSL_CTX_load_verify_locations(context.get(), authority.c_str(), nullptr) != 1) {
    return refuse("tls.client_ca_file", files.client_ca_file, "a certificate in PEM");
  }
  return absl::OkStatus();
}

}  // namespace

Certificates::MemoryFile::~MemoryFile() {
  if (descriptor >= 0) close(descriptor);
}

absl::Status Certificates::MemoryFile::Replace(const std::string& contents) {
  MemoryFile fresh;
  fresh.descriptor = memfd_create("tls", MFD_CLOEXEC);
  if (fresh.descriptor < 0 ||
      write(fresh.descriptor, contents.data(), contents.size()) != std::ssize(contents) ||
      (descriptor >= 0 && dup3(fresh.descriptor, descriptor, O_CLOEXEC) < 0)) {
    return absl::ErrnoToStatus(errno, "tls: cannot keep a copy of its files");
  }
  if (descriptor < 0) std::swap(descriptor, fresh.descriptor);
  text = contents;
  return absl::OkStatus();
}

std::string Certificates::MemoryFile::path() const {
  return descriptor < 0 ? "" : absl::StrCat("/proc/self/fd/", descriptor);
}

absl::StatusOr<bool> Certificates::Update(const TlsConfig& files) {
  LINALGD_ASSIGN_OR_RETURN(const std::string certificate, Read("tls.cert_file", files.cert_file));
  LINALGD_ASSIGN_OR_RETURN(const std::string key, Read("tls.key_file", files.key_file));
  const std::string identity = absl::StrCat(certificate, "\n", key);
  const bool mutual = !files.client_ca_file.empty();
  LINALGD_ASSIGN_OR_RETURN(const std::string authority,
                           mutual ? Read("tls.client_ca_file", files.client_ca_file) : "");
  if (identity == identity_.text && authority == authority_.text) return false;

  const auto fill = [&](Certificates& target) {
    LINALGD_RETURN_IF_ERROR(target.identity_.Replace(identity));
    return mutual ? target.authority_.Replace(authority) : absl::OkStatus();
  };
  Certificates trial;
  LINALGD_RETURN_IF_ERROR(fill(trial));
  LINALGD_RETURN_IF_ERROR(Check(files, trial.identity_.path(), trial.authority_.path()));
  LINALGD_RETURN_IF_ERROR(fill(*this));
  return true;
}

TlsConfig Certificates::copies() const {
  return {identity_.path(), identity_.path(), authority_.path()};
}

}  // namespace linalgd::server
