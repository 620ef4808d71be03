#include "server/ops/work.h"

#include <cstdlib>

namespace linalgd::server {
namespace {

constexpr double kFlopsPerMicrosecond = 6e7;
// A complex multiplication is four real ones. Integers have no fast units for products.
constexpr double kComplexWeight = 4;
constexpr double kIntegerWeight = 100;

struct Rates {
  // Flops for each element and step: in a batch of small matrices, and in a large matrix.
  double small;
  double large;
  // What a step of a large matrix waits for its panel.
  double step_microseconds;
};

Rates RatesOf(Method method) {
  switch (method) {
    case Method::kLu:
      return {5, 1, 1.05};
    case Method::kCholesky:
      return {1.3, 0.33, 0.12};
    case Method::kQr:
      return {12, 2.4, 1.15};
    case Method::kEigh:
      return {210, 60, 11};
    case Method::kSvd:
    case Method::kEig:
      return {400, 130, 30};
    case Method::kLower:
    case Method::kUpper:
      return {0, 0, 0};
  }
  std::abort();
}

double Steps(const FactorizationType& type) {
  return static_cast<double>(std::min(type.rows(), type.columns()));
}

// Whether its matrices are beyond the batched kernels.
bool IsLarge(const FactorizationType& type) {
  return Steps(type) > (RowOf(type.method).triangles.empty() ? 128 : 512);
}

double Weight(DType dtype) {
  return dtype.is_float() ? 1 : dtype.is_complex() ? kComplexWeight : kIntegerWeight;
}

double FactorizeWork(const FactorizationType& type) {
  const Rates rates = RatesOf(type.method);
  const double elements = Elements(type.input.shape);
  const double element_steps = Weight(type.input.dtype) * elements * Steps(type);
  const double moving = 2 * kFlopsPerElement * elements;
  if (!IsLarge(type) || elements == 0) return moving + rates.small * element_steps;
  return moving + rates.large * element_steps +
         kFlopsPerMicrosecond * rates.step_microseconds * Steps(type);
}

}  // namespace

double Work(const BoundMatmul& op) {
  const auto inner = static_cast<double>(ShapeOf(op.a).back());
  return Traffic(op) + 2 * Weight(op.output.type.dtype) * inner * Elements(op.output.type.shape);
}

double Work(const BoundFactorize& op) {
  return op.options.from_triangle ? 4 * Traffic(op) : FactorizeWork(op.type);
}

double Work(const BoundUpdate& op) {
  const auto rank = static_cast<double>(RankOfUpdate(op.v.type(), op.options));
  return 10 * Traffic(op) * std::min(rank, 1 + FlopsPerEntry(op.type) / kOrderPerUpdate) +
         2 * rank * Elements(op.type.input.shape);
}

double Work(const BoundAppend& op) {
  const auto added = static_cast<double>(op.type.rows() - op.factorization->type().rows());
  return 3 * Traffic(op) + 2 * added * Elements(op.type.input.shape);
}

double SolveWork(const FactorizationType& type, int64_t sides) {
  // For each element of the factors. Up to 64 sides go through a chain of tiles, which is about
  // ten times as slow as the products that more of them use.
  const auto k = static_cast<double>(sides);
  const double flops = IsLarge(type) ? 18 * std::min(k, 64.0) + 2 * k : 4 * k;
  const double vectors =
      k * Elements(type.batch()) * static_cast<double>(type.rows() + type.columns());
  return Elements(type.input.shape) * (kFlopsPerElement + Weight(type.input.dtype) * flops) +
         kFlopsPerElement * vectors;
}

double Work(const BoundSolve& op) {
  const FactorizationType& type = op.factorization->type();
  if (ElementCount(type.input.shape) == 0) return Traffic(op);
  // The result counts a b that is broadcast in full.
  const bool transpose = op.options.transpose || op.options.adjoint;
  const int64_t unknowns = transpose && !op.options.factor ? type.rows() : type.columns();
  return SolveWork(type, ElementCount(ShapeOf(op.output)) / ElementCount(type.batch()) / unknowns);
}

double Work(const BoundExtract& op) {
  const double elements = Elements(op.output.type.shape);
  // Q is formed from its reflectors. The other parts are copied.
  const double forming = op.part == Part::kQ ? FlopsPerEntry(op.factorization->type()) : 0;
  return elements * (2 * kFlopsPerElement + forming);
}

double Work(const BoundLogdet& op) {
  // Each element of the diagonal costs a line of the cache, which holds up to this many.
  constexpr double kLine = 16;
  const FactorizationType& type = op.factorization->type();
  return kFlopsPerElement * Elements(type.batch()) * Steps(type) * std::min(Steps(type), kLine);
}

double Work(const BoundRcond& op) {
  // About ten solves estimate it, and the exact one of a small matrix takes about as long.
  const FactorizationType& type = op.factorization->type();
  if (RowOf(type.method).spectral) return kFlopsPerElement * Elements(type.batch()) * Steps(type);
  return 10 * SolveWork(type, 1);
}

OpKind KindOf(const BoundFactorize& op) {
  return IsLarge(op.type) ? OpKind::kSteps : OpKind::kProduct;
}

OpKind KindOf(const BoundRcond& op) {
  return IsLarge(op.factorization->type()) ? OpKind::kSteps : OpKind::kProduct;
}

}  // namespace linalgd::server
