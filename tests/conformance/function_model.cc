#include "tests/conformance/function_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "core/array/type_rule.h"
#include "tests/conformance/model.h"

namespace linalgd::test {
namespace {

using enum MapKind;
using Wide = __int128_t;

// Before it is wrapped.
Wide OfIntegers(MapKind kind, Wide a, Wide b, int bits) {
  const auto product = [](Wide x, Wide y) -> Wide {
    return static_cast<uint64_t>(x) * static_cast<uint64_t>(y);
  };
  const Wide rest = b == 0 ? 0 : (a % b + b) % b;
  const int shift = b < 0 || b > bits ? bits : static_cast<int>(b);
  Wide power = b >= 0 || a == 1 || a == -1 ? 1 : 0;
  for (int bit = 63; bit >= 0; --bit)
    power = product(product(power, power), (b >> bit & 1) != 0 ? a : 1);
  switch (kind) {
    case kAdd:
      return a + b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return product(a, b);
    case kPower:
      return power;
    case kMinimum:
      return std::min(a, b);
    case kMaximum:
      return std::max(a, b);
    case kNegate:
      return -a;
    case kAbs:
      return a < 0 ? -a : a;
    case kFloorDivide:
      return b == 0 ? 0 : (a - rest) / b;
    case kRemainder:
      return rest;
    case kBitwiseAnd:
      return a & b;
    case kBitwiseOr:
      return a | b;
    case kBitwiseXor:
      return a ^ b;
    case kBitwiseNot:
      return ~a;
    case kLeftShift:
      return product(a, Wide{1} << shift);
    case kRightShift:
      return a >> shift;
    case kSign:
      return (a > 0) - (a < 0);
    case kFloor:
    case kCeil:
    case kTrunc:
    case kRound:
      return a;
    default:
      throw std::logic_error("the model lacks this function");
  }
}

// The functions that have the same formula for floats and for complex numbers.
template <typename T>
T Elementary(MapKind kind, T a, T b) {
  switch (kind) {
    case kAdd:
      return a + b;
    case kSubtract:
      return a - b;
    case kMultiply:
      return a * b;
    case kDivide:
      return a / b;
    case kNegate:
      return -a;
    case kPower:
      return std::pow(a, b);
    case kAbs:
      return std::abs(a);
    case kSqrt:
      return std::sqrt(a);
    case kExp:
      return std::exp(a);
    case kLog:
      return std::log(a);
    case kLog10:
      return std::log10(a);
    case kSin:
      return std::sin(a);
    case kCos:
      return std::cos(a);
    case kTan:
      return std::tan(a);
    case kAsin:
      return std::asin(a);
    case kAcos:
      return std::acos(a);
    case kAtan:
      return std::atan(a);
    case kSinh:
      return std::sinh(a);
    case kCosh:
      return std::cosh(a);
    case kTanh:
      return std::tanh(a);
    case kAsinh:
      return std::asinh(a);
    case kAcosh:
      return std::acosh(a);
    case kAtanh:
      return std::atanh(a);
    default:
      throw std::logic_error("the model lacks this function");
  }
}

double OfFloats(MapKind kind, double a, double b, DType dtype) {
  const long double x = a;
  const long double y = b;
  const double larger = std::isunordered(a, b) ? NAN : std::max(a, b);
  const double rest = std::fmod(a, b);
  switch (kind) {
    case kMinimum:
      return std::isunordered(a, b) ? NAN : std::min(a, b);
    case kMaximum:
      return larger;
    case kFloorDivide:
      return std::floor(x / y);
    case kRemainder:
      return rest == 0 ? std::copysign(0, b) : std::signbit(a) == std::signbit(b) ? rest : rest + b;
    case kAtan2:
      return std::atan2(a, b);
    case kHypot:
      return std::hypot(a, b);
    case kLogaddexp:
      return std::abs(larger) > 1000 ? larger : std::log(std::exp(x) + std::exp(y));
    case kCopysign:
      return std::copysign(a, b);
    case kNextafter:
      return dtype == DType::kF32 ? std::nextafterf(a, b) : std::nextafter(a, b);
    case kSign:
      return std::isnan(a) ? a : (a > 0) - (a < 0);
    case kFloor:
      return std::floor(a);
    case kCeil:
      return std::ceil(a);
    case kTrunc:
      return std::trunc(a);
    case kRound:
      return std::nearbyint(a);
    case kExpm1:
      return std::expm1(a);
    case kLog1p:
      return std::log1p(a);
    case kLog2:
      return std::log2(a);
    case kErf:
      return std::erf(a);
    case kLgamma:
      return std::lgamma(a);
    case kExpit:
      return 1 / (1 + std::exp(-x));
    default:
      return Elementary(kind, a, b);
  }
}

Value OfComplexes(MapKind kind, Value a, Value b) {
  switch (kind) {
    case kSign:
      return a == Value(0) ? 0 : a / std::abs(a);
    case kRound:
      return {std::nearbyint(a.real()), std::nearbyint(a.imag())};
    case kReal:
      return a.real();
    case kImag:
      return a.imag();
    case kConj:
      return std::conj(a);
    case kExpm1:
      return std::exp(a) - 1.0L;
    case kLog1p:
      return std::log(a + 1.0L);
    case kLog2:
      return std::log(a) / std::numbers::ln2_v<long double>;
    default:
      return Elementary(kind, a, b);
  }
}

bool Holds(MapKind kind, Value a, Value b) {
  const bool nan = std::isnan(a.real()) || std::isnan(a.imag());
  const bool infinite = std::isinf(a.real()) || std::isinf(a.imag());
  switch (kind) {
    case kEqual:
      return a == b;
    case kNotEqual:
      return a != b;
    case kLess:
      return a.real() < b.real();
    case kLessEqual:
      return a.real() <= b.real();
    case kGreater:
      return a.real() > b.real();
    case kGreaterEqual:
      return a.real() >= b.real();
    case kLogicalNot:
      return a == Value(0);
    case kIsnan:
      return nan;
    case kIsinf:
      return infinite;
    case kIsfinite:
      return !nan && !infinite;
    case kSignbit:
      return std::signbit(a.real());
    default:
      throw std::logic_error("the model lacks this function");
  }
}

}  // namespace

HostArray ModelMap(MapKind kind, const std::vector<HostArray>& operands) {
  const DType dtype = operands.back().dtype();
  const TypeRule rule = RowOf(kind).rule;
  Values values = ValuesOf(operands[0]);
  const Values second = ValuesOf(operands[std::min<size_t>(1, operands.size() - 1)]);
  const Values last = ValuesOf(operands.back());
  for (size_t i = 0; i < values.size(); ++i) {
    const Value a = values[i];
    const Value b = second[i];
    if (kind == kWhere) {
      values[i] = a != Value(0) ? b : last[i];
    } else if (rule.gives == TypeRule::kBool) {
      values[i] = Holds(kind, a, b) ? 1 : 0;
    } else if (dtype.is_complex()) {
      values[i] = OfComplexes(kind, a, b);
    } else if (dtype.is_float()) {
      values[i] = OfFloats(kind, a.real(), b.real(), dtype);
    } else {
      values[i] = static_cast<uint64_t>(OfIntegers(kind, a.real(), b.real(), 8 * dtype.size()));
    }
  }
  return ArrayOf(Must(ResultDType(rule, "", dtype)), operands[0].shape(), values);
}

}  // namespace linalgd::test
