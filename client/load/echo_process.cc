#include "client/load/echo_process.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "core/array/status_macros.h"

namespace linalgd::load {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string TextOf(BIO* memory) {
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(memory, &text);
  return {text, size};
}

// Makes a key and a self-signed certificate for 127.0.0.1.
absl::StatusOr<Identity> NewIdentity() {
  constexpr int kDaySeconds = 24 * 60 * 60;
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> owner(X509_new(), X509_free);
  const Owned<X509_EXTENSION> names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1"),
      X509_EXTENSION_free);
  const Owned<BIO> certificate_text(BIO_new(BIO_s_mem()), BIO_free_all);
  const Owned<BIO> key_text(BIO_new(BIO_s_mem()), BIO_free_all);
  X509* const certificate = owner.get();
  const bool made =
      key && owner && names && certificate_text && key_text &&
      X509_set_version(certificate, X509_VERSION_3) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -kDaySeconds) &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * kDaySeconds) &&
      X509_add_ext(certificate, names.get(), -1) && X509_set_pubkey(certificate, key.get()) &&
      X509_sign(certificate, key.get(), EVP_sha256()) &&
      PEM_write_bio_X509(certificate_text.get(), certificate) &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  if (!made) return absl::InternalError("OpenSSL could not make a certificate for the echo");
  return Identity{TextOf(certificate_text.get()), TextOf(key_text.get())};
}

void Remove(const std::string& directory) {
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
}

std::string SocketIn(const std::string& directory) { return "unix:" + directory + "/socket"; }
std::string CertificateIn(const std::string& directory) { return directory + "/echo.pem"; }

// Sends the ports through `control_socket`, and serves until its other end closes.
[[noreturn]] void RunEchoChild(const Identity& identity, int control_socket,
                               const std::string& directory) {
  // Ctrl-C ends the parent, which leaves this process to clean up.
  std::signal(SIGINT, SIG_IGN);
  const absl::Status status =
      ServeEcho(SocketIn(directory), identity, [control_socket](EchoPorts ports) {
        if (send(control_socket, &ports, sizeof(ports), MSG_NOSIGNAL) < 0) return;
        while (read(control_socket, &ports, 1) < 0 && errno == EINTR) {
        }
      });
  Remove(directory);
  std::_Exit(status.ok() ? 0 : 1);
}

}  // namespace

absl::StatusOr<std::unique_ptr<EchoProcess>> EchoProcess::Start() {
  std::unique_ptr<EchoProcess> echo(new EchoProcess);
  // Not under TMPDIR, which may be too long for the path of a socket.
  std::string directory = "/tmp/linalg-load-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    return absl::ErrnoToStatus(errno, "cannot make a folder for the echo");
  }
  echo->directory_ = directory;
  LINALGD_ASSIGN_OR_RETURN(const Identity identity, NewIdentity());
  std::ofstream(CertificateIn(directory)) << identity.certificate;

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::ErrnoToStatus(errno, "cannot start the echo");
  }
  echo->control_socket_ = ends[0];
  echo->pid_ = fork();
  if (echo->pid_ == 0) {
    close(ends[0]);
    RunEchoChild(identity, ends[1], directory);
  }
  close(ends[1]);
  EchoPorts ports;
  if (read(echo->control_socket_, &ports, sizeof(ports)) != sizeof(ports)) {
    return absl::UnavailableError("the echo did not start");
  }
  echo->ports_ = ports;
  return echo;
}

ConnectOptions EchoProcess::Options(bool unix_socket, bool tls) const {
  if (unix_socket) return {.address = SocketIn(directory_)};
  if (!tls) return {.address = absl::StrCat("127.0.0.1:", ports_.plain)};
  return {.address = absl::StrCat("127.0.0.1:", ports_.tls),
          .tls = {.ca_file = CertificateIn(directory_)}};
}

EchoProcess::~EchoProcess() {
  if (control_socket_ >= 0) close(control_socket_);
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
  if (!directory_.empty()) Remove(directory_);
}

}  // namespace linalgd::load
