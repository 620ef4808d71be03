// Eigenvalues and eigenvectors of Hermitian matrices: A = V diag(W) V^H.

#include "core/linalg/spectral.h"

namespace linalgd::core {
namespace {

class Eigh final : public SpectralAlgorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    FactorArrays arrays = {{"values", &Factors::values, f.values_view().type()}};
    if (!f.values_only) arrays.push_back({"right", &Factors::right, f.right_view().type()});
    return arrays;
  }

 private:
  View Left(const Factors& f) const override { return f.right_view(); }
};

}  // namespace

const Algorithm& EighAlgorithm() {
  static const auto* const algorithm = new Eigh();
  return *algorithm;
}

}  // namespace linalgd::core
