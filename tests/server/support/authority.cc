#include "tests/server/support/authority.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <stdexcept>

namespace linalgd::test {
namespace {

std::shared_ptr<EVP_PKEY> NewKey() { return {EVP_EC_gen("P-256"), EVP_PKEY_free}; }

// Without an `issuer` it signs itself.
std::shared_ptr<X509> Sign(EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key, int extension_id,
                           const std::string& extension_text, int days) {
  static int serial = 0;
  constexpr int kDay = 86'400;
  std::shared_ptr<X509> made(X509_new(), X509_free);
  X509* const x = made.get();
  X509_set_version(x, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(x), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(x), -10 * kDay);
  X509_gmtime_adj(X509_getm_notAfter(x), days * kDay);
  X509_set_pubkey(x, key);
  const std::string name = "test " + std::to_string(serial);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(x, X509_get_subject_name(issuer != nullptr ? issuer : x));
  const std::shared_ptr<X509_EXTENSION> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, extension_id, extension_text.c_str()),
      X509_EXTENSION_free);
  if (X509_add_ext(x, extension.get(), -1) != 1 || X509_sign(x, issuer_key, EVP_sha256()) == 0) {
    throw std::runtime_error("cannot make a certificate");
  }
  return made;
}

template <typename Write>
std::string Pem(Write write) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get());
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &text);
  return {text, size};
}

}  // namespace

Authority::Authority()
    : key_(NewKey()),
      certificate_(Sign(key_.get(), nullptr, key_.get(), NID_basic_constraints, "CA:TRUE", 1)) {}

std::string Authority::certificate() const {
  return Pem([&](BIO* out) { PEM_write_bio_X509(out, certificate_.get()); });
}

Authority::Identity Authority::Issue(const std::string& names, int days) const {
  const auto key = NewKey();
  const auto made =
      Sign(key.get(), certificate_.get(), key_.get(), NID_subject_alt_name, names, days);
  return {Pem([&](BIO* out) { PEM_write_bio_X509(out, made.get()); }), Pem([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace linalgd::test
