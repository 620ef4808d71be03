// Complex elements for SmallLu and SmallCholesky: the forms of their steps that those find by the
// element's type.
#pragma once

#include "core/cuda/batched/steps.cuh"

namespace linalgd::core::batched {

template <typename R>
struct alignas(2 * sizeof(R)) Complex {
  Complex() = default;
  __forceinline__ Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}

  friend __forceinline__ Complex operator-(Complex z) { return {-z.re, -z.im}; }
  friend __forceinline__ Complex fma(Complex a, Complex b, Complex c) {
    return {::fma(-a.im, b.im, ::fma(a.re, b.re, c.re)),
            ::fma(a.im, b.re, ::fma(a.re, b.im, c.im))};
  }
  friend __forceinline__ Complex Conjugate(Complex z) { return {z.re, -z.im}; }
  friend __forceinline__ Complex RealPart(Complex z) { return z.re; }
  friend __forceinline__ bool operator==(Complex a, Complex b) {
    return a.re == b.re && a.im == b.im;
  }
  friend __forceinline__ bool IsFinite(Complex z) { return IsFinite(z.re) && IsFinite(z.im); }
  // By the sum of the parts' sizes, as in LAPACK.
  friend __forceinline__ auto PivotKey(Complex z) { return PivotKey(fabs(z.re) + fabs(z.im)); }

  R re;
  R im;
};

template <typename R>
struct Limits<Complex<R>> {
  using Key = typename Limits<R>::Key;
};

template <int kGroup, typename R>
__forceinline__ Complex<R> Broadcast(Complex<R> value, int member) {
  return {Broadcast<kGroup>(value.re, member), Broadcast<kGroup>(value.im, member)};
}

// Divides by the size of the larger part first, which leaves a divisor near 1.
template <typename R>
class Divisor<Complex<R>> {
 public:
  __forceinline__ explicit Divisor(Complex<R> value) : size_(fmax(fabs(value.re), fabs(value.im))) {
    const Complex<R> near = Shrunk(value);
    // The square is about 1 to 2, unless the value is zero.
    const R scale = Reciprocal(fmax(fma(near.re, near.re, near.im * near.im), R(0.5)));
    reciprocal_ = {near.re * scale, -near.im * scale};
  }

  __forceinline__ Complex<R> Scale(Complex<R> x) const { return fma(Shrunk(x), reciprocal_, R(0)); }

 private:
  __forceinline__ Complex<R> Shrunk(Complex<R> x) const {
    return {size_.Scale(x.re), size_.Scale(x.im)};
  }

  Divisor<R> size_;
  Complex<R> reciprocal_;
};

template <typename R>
class Root<Complex<R>> {
 public:
  __forceinline__ Root(Complex<R> square, int step, Verdict& verdict)
      : root_(square.re, step, verdict) {}

  __forceinline__ Complex<R> Scale(Complex<R> x, bool on_diagonal) const {
    return {root_.Scale(x.re, on_diagonal), on_diagonal ? R(0) : root_.Scale(x.im, false)};
  }

 private:
  Root<R> root_;
};

}  // namespace linalgd::core::batched
