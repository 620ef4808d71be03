#include "tests/conformance/random_program.h"

#include <random>
#include <utility>

#include "core/array/type_rule.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

// The last is longer than a block of the CPU.
const std::vector<Shape> kShapes = {{},     {4},    {6},       {4, 1},  {4, 4},
                                    {4, 6}, {6, 4}, {2, 3, 4}, {3, 300}};
const std::vector<DType> kDTypes = {DType::kF64, DType::kF64,  DType::kF32, DType::kF32,
                                    DType::kF16, DType::kBF16, DType::kI8,  DType::kI64,
                                    DType::kU16, DType::kBool, DType::kC64};

class Player {
 public:
  Player(Session& session, uint64_t seed, std::vector<ArrayView> inputs,
         std::optional<Hazards> hazards)
      : session_(session),
        engine_(seed),
        inputs_(std::move(inputs)),
        hazards_(std::move(hazards)) {}

  PlayedResults Play() && {
    for (int64_t ops = 2 + Below(24) + (hazards_ ? 16 : 0); ops > 0; --ops) {
      if (hazards_ && Below(4) == 0) PlayHazard();
      PlayOne();
      // As a caller drops what it no longer needs.
      if (own_.size() > 1 && Below(3) > 0) own_.erase(own_.begin() + Below(std::ssize(own_) - 1));
    }
    for (size_t i = 0; i < own_.size(); ++i) {
      if (i + 1 == own_.size() || Below(4) == 0) results_.exact.push_back(std::move(own_[i]));
    }
    return std::move(results_);
  }

 private:
  int64_t Below(int64_t end) { return static_cast<int64_t>(engine_() % end); }
  template <typename List>
  const auto& OneOf(const List& list) {
    return list[Below(std::ssize(list))];
  }

  // Mostly the latest, so that chains form.
  ArrayView AnyArray() {
    if (own_.empty() || Below(4) == 0) return OneOf(inputs_);
    return Below(2) == 0 ? own_.back() : OneOf(own_);
  }

  // Some view of `shape` into `whole`, which may repeat elements.
  ArrayView ViewOf(const ArrayView& whole, const Shape& shape) {
    const int64_t capacity = ElementCount(whole.shape());
    if (Below(4) > 0) {
      if (capacity == ElementCount(shape)) return Must(whole.Reshape(shape));
      const auto broadcast = Layout::Contiguous(whole.shape()).BroadcastTo(shape);
      if (broadcast.ok()) return Must(whole.Strided(*broadcast));
    }
    constexpr int64_t kStrides[] = {1, 1, 1, -1, 0, 2, 4, 4, -4, 5, 6, 12, 300};
    for (int tries = 0; tries < 50; ++tries) {
      Layout layout = {Below(2) == 0 ? 0 : Below(capacity), shape};
      for (size_t axis = 0; axis < shape.size(); ++axis) layout.strides.push_back(OneOf(kStrides));
      if (CheckLayout("view", layout, capacity).ok()) return Must(whole.Strided(layout));
    }
    return Must(whole.Strided({0, shape, Shape(shape.size(), 0)}));
  }

  ArrayView Operand(const Shape& shape) { return ViewOf(AnyArray(), shape); }

  // All of an array, or some of it, in an order that other views of it do not have.
  ArrayView Target() {
    ArrayView whole = AnyArray();
    if (whole.shape().empty() || Below(2) == 0) return whole;
    const int64_t extent = whole.shape()[0];
    switch (Below(4)) {
      case 0:
        return Must(whole.Slice(0, extent - 1, extent, -1));
      case 1:
        return Must(whole.Slice(0, extent / 2, extent - extent / 2));
      case 2:
        return Must(whole.Index(-1, 0));
      default:
        return whole.shape().size() > 1 ? Must(whole.Transpose()) : whole;
    }
  }

  Array RealOf(const ArrayView& x, DType dtype) {
    if (!x.dtype().is_complex()) return Must(x.Copy(dtype));
    return Must(Must(Map(MapKind::kReal, x)).Copy(dtype));
  }
  Array Bounded(const ArrayView& x, DType dtype) {
    return Must(Map(MapKind::kTanh, RealOf(x, dtype)));
  }

  // Tries functions until one takes its operands. The client refuses the others at once.
  void PlayMap(const std::optional<ArrayView>& target) {
    constexpr MapKind kCommon[] = {MapKind::kAdd,    MapKind::kSubtract, MapKind::kMultiply,
                                   MapKind::kDivide, MapKind::kWhere,    MapKind::kLess};
    for (int tries = 0; tries < 100; ++tries) {
      const FunctionRow& row = Below(3) > 0 ? RowOf(OneOf(kCommon)) : OneOf(kFunctions);
      // The sign of a NaN is not specified.
      if (row.kind == MapKind::kSignbit || row.kind == MapKind::kCopysign) continue;
      const Shape shape = target ? target->shape() : AnyShape();
      std::vector<ArrayView> operands;
      while (std::ssize(operands) < row.arity) operands.push_back(Operand(shape));
      std::optional<DType> cast;
      if (Below(2) == 0) cast = target ? target->dtype() : OneOf(kDTypes);
      if (target) {
        if (MapOperandsInto(*target, row.kind, operands, cast).ok()) return;
      } else if (auto result = MapOperands(row.kind, operands, cast); result.ok()) {
        return own_.push_back(*std::move(result));
      }
    }
  }

  Shape AnyShape() { return Below(4) > 0 ? AnyArray().shape() : OneOf(kShapes); }

  void PlayReduction() {
    const ArrayView x = Operand(AnyShape());
    const ReductionRow& row = OneOf(kReductions);
    Shape axes;
    for (int64_t axis = 0; axis < std::ssize(x.shape()); ++axis) {
      if (Below(2) == 0) axes.push_back(axis);
    }
    const auto reduced = ResultDType(row.rule, "x", x.dtype());
    if (reduced.ok() && !reduced->real().is_float()) {
      own_.push_back(Must(x.ReduceAxes(row.kind, axes)));
    } else {
      const DType dtype = x.dtype().is_float() ? x.dtype() : DType::kF32;
      results_.close.push_back(Must(Bounded(x, dtype).ReduceAxes(row.kind, axes)));
    }
  }

  void PlaySolve() {
    const Array a = Bounded(Operand({4, 4}), DType::kF64);
    const Array b = RealOf(Operand({4, 6}), DType::kF64);
    Must(
        MapInto(Must(a.Diagonal()), MapKind::kAdd, Must(a.Diagonal()), Must(session_.Full({}, 8))));
    own_.push_back(
        Below(2) == 0
            ? Must(Matmul(a, b))
            : Must(Must(session_.Factorize(a, Method::kLu)).Solve(b, {.allow_failed = true})));
  }

  void PlayHazard() {
    const int64_t place = Below(Hazards::kPlaces);
    const ArrayView indices = Must(hazards_->indices.Index(0, place));
    const int64_t kind = Below(6);
    if (kind == 0) return own_.push_back(Must(Operand({4, 6}).Take({indices})));
    if (kind == 1) {
      const ArrayView x = AnyArray();
      if (!x.shape().empty() && x.shape()[0] >= 4) Must(x.Put({indices}, Must(x.Index(0, 1))));
      return;
    }
    // Without NaNs, which would fail whatever the shifts are.
    const Array a = Must(Must(Map(MapKind::kIsfinite, Operand({2, 4, 4}))).Copy(DType::kF64));
    const ArrayView shifts = Must(Must(hazards_->shifts.Index(0, place)).Reshape({2, 1}));
    Must(MapInto(Must(a.Diagonal()), MapKind::kAdd, Must(a.Diagonal()), shifts));
    const Factorization f =
        Must(session_.Factorize(a, Below(2) == 0 ? Method::kLu : Method::kCholesky));
    const bool allow_failed = Below(4) == 0;
    if (kind == 2) return own_.push_back(Must(f.Extract(Part::kL, allow_failed)));
    if (kind == 3) return own_.push_back(Must(Must(f.Logdet(allow_failed)).log.Copy()));
    own_.push_back(
        Must(f.Solve(RealOf(Operand({4, 6}), DType::kF64), {.allow_failed = allow_failed})));
  }

  // Gives a temporary that no fusing can spare. A GPU's tree depends on the shape alone.
  void PlayScan() {
    const Shape shape = AnyShape();
    if (!shape.empty()) own_.push_back(Must(Operand(shape).Scan(ReduceKind::kSum)));
  }

  void PlayOne() {
    switch (Below(19)) {
      case 0: {
        const Shape shape = OneOf(kShapes);
        const DType dtype = OneOf(kDTypes);
        return own_.push_back(Below(2) == 0 ? Must(session_.Zeros(shape, dtype))
                                            : Must(session_.Full(shape, 1, dtype)));
      }
      case 1: {
        const ArrayView x = Operand(AnyShape());
        return own_.push_back(Must(x.Copy(x.dtype().is_complex() ? x.dtype() : OneOf(kDTypes))));
      }
      case 2: {
        const ArrayView x = Target();
        return Must(x.dtype().is_float() && Below(4) > 0 ? x.Scal(0.1 * Below(12)) : x.Fill(1));
      }
      case 3: {
        const ArrayView x = Target();
        const ArrayView source = Operand(x.shape());
        if (CheckCast(source.dtype(), x.dtype()).ok()) Must(x.Assign(source));
        return;
      }
      case 4:
      case 5:
      case 6:
        return PlayMap(Target());
      case 7:
      case 8:
        return PlayReduction();
      case 9:
        return PlaySolve();
      case 10:
      case 11:
      case 12:
        return PlayScan();
      default:
        return PlayMap(std::nullopt);
    }
  }

  Session& session_;
  std::mt19937_64 engine_;
  const std::vector<ArrayView> inputs_;
  const std::optional<Hazards> hazards_;
  std::vector<Array> own_;
  PlayedResults results_;
};

}  // namespace

std::vector<HostArray> RandomProgramInputs(uint64_t seed) {
  std::vector<HostArray> inputs;
  inputs.push_back(GaussianArray(DType::kF64, {4, 6}, seed));
  inputs.push_back(GaussianArray(DType::kF32, {3, 300}, seed + 1));
  inputs.push_back(GaussianArray(DType::kF16, {4, 4}, seed + 2));
  inputs.push_back(RandomBits(DType::kI8, {2, 3, 4}, seed + 3));
  inputs.push_back(GaussianArray(DType::kF64, {6, 4}, seed + 4));
  return inputs;
}

PlayedResults PlayRandomProgram(Session& session, uint64_t seed, std::vector<ArrayView> inputs,
                                const std::optional<Hazards>& hazards) {
  return Player(session, seed, std::move(inputs), hazards).Play();
}

}  // namespace linalgd::test
