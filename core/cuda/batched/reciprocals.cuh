// Reciprocals and roots without a branch. Those of the language branch off for arguments at the
// ends of the range, and the compiler cannot overlap other work with a chain that has branches.
// These are for normal numbers with a normal reciprocal; callers scale the others. They are within
// an ulp, and nearly always rounded correctly. Includes nothing, so that NVRTC can compile it.
#pragma once

namespace linalgd::core {

// The hardware's first guesses, which have 20 bits or more.
__device__ inline float GuessReciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline double GuessReciprocal(double x) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}
__device__ inline float GuessReciprocalRoot(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline double GuessReciprocalRoot(double x) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}

template <typename T>
__device__ inline T Reciprocal(T x) {
  const T guess = GuessReciprocal(x);
  const T error = fma(-x, guess, T(1));
  return fma(guess, sizeof(T) == 4 ? error : fma(error, error, error), guess);
}

// x / y, given about 1 / y. A quotient that T can hold comes out exactly.
template <typename T>
__device__ inline T Quotient(T x, T y, T reciprocal) {
  const T estimate = x * reciprocal;
  return fma(fma(-estimate, y, x), reciprocal, estimate);
}

// 1 / sqrt(x).
template <typename T>
__device__ inline T ReciprocalRoot(T x) {
  const T guess = GuessReciprocalRoot(x);
  const T root = x * guess;
  const T error = fma(-fma(x, guess, -root), guess, fma(-root, guess, T(1)));
  return fma(guess * error, sizeof(T) == 4 ? T(0.5) : fma(error, T(0.375), T(0.5)), guess);
}

// sqrt(x), given about its reciprocal. The rounding error of x must be a normal number too.
template <typename T>
__device__ inline T SquareRoot(T x, T reciprocal) {
  const T estimate = x * reciprocal;
  return fma(fma(-estimate, estimate, x), T(0.5) * reciprocal, estimate);
}

}  // namespace linalgd::core
