#include "tests/support/host_arrays.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

namespace linalgd::test {

HostArray MakeArray(DType dtype, const Shape& shape, const std::vector<double>& values) {
  return VisitNumber(dtype, [&]<typename T>(T) {
    std::vector<std::byte> bytes(values.size() * sizeof(T));
    std::transform(values.begin(), values.end(), reinterpret_cast<T*>(bytes.data()),
                   [](double value) { return static_cast<T>(value); });
    return HostArray::FromBytes(dtype, shape, std::move(bytes)).value();
  });
}

HostArray Cast(const HostArray& array, DType dtype) {
  return MakeArray(dtype, array.shape(), array.ToDoubles());
}

HostArray GaussianArray(DType dtype, const Shape& shape, uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  std::vector<double> values(ElementCount(shape));
  for (double& value : values) value = normal(engine);
  return MakeArray(dtype, shape, values);
}

HostArray RandomBits(DType dtype, const Shape& shape, uint64_t seed) {
  std::mt19937_64 engine(seed);
  const int64_t size = ByteCount(dtype, shape);
  std::vector<std::byte> bytes(size + sizeof(uint64_t));
  for (int64_t i = 0; i < size; i += sizeof(uint64_t)) {
    const uint64_t word = engine();
    std::memcpy(&bytes[i], &word, sizeof(word));
  }
  bytes.resize(size);
  return HostArray::FromBytes(dtype, shape, std::move(bytes)).value();
}

HostArray Stack(const std::vector<HostArray>& items) {
  std::vector<std::byte> bytes;
  for (const HostArray& item : items) {
    bytes.insert(bytes.end(), item.bytes().begin(), item.bytes().end());
  }
  const Shape shape = Concat({std::ssize(items)}, items[0].shape());
  return HostArray::FromBytes(items[0].dtype(), shape, std::move(bytes)).value();
}

HostArray Item(const HostArray& array, int64_t index) {
  const Shape shape(array.shape().begin() + 1, array.shape().end());
  const int64_t size = ByteCount(array.dtype(), shape);
  const auto bytes = array.bytes().subspan(index * size, size);
  return HostArray::FromBytes(array.dtype(), shape, {bytes.begin(), bytes.end()}).value();
}

HostArray Reshaped(const HostArray& array, const Shape& shape) {
  return HostArray::FromBytes(array.dtype(), shape, {array.bytes().begin(), array.bytes().end()})
      .value();
}

HostArray Broadcast(const HostArray& array, const Shape& shape) {
  return Gather(array, Layout::Contiguous(array.shape()).BroadcastTo(shape).value());
}

HostArray Transposed(const HostArray& array) {
  return Gather(array, Layout::Contiguous(array.shape()).Transposed());
}

std::vector<int64_t> Positions(const Layout& layout) {
  std::vector<int64_t> positions = {layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<int64_t> finer;
    finer.reserve(positions.size() * layout.shape[axis]);
    for (const int64_t start : positions) {
      for (int64_t i = 0; i < layout.shape[axis]; ++i) {
        finer.push_back(start + i * layout.strides[axis]);
      }
    }
    positions = std::move(finer);
  }
  return positions;
}

HostArray Gather(const HostArray& buffer, const Layout& layout) {
  HostArray result = HostArray::Zeros(buffer.dtype(), layout.shape).value();
  const int64_t size = buffer.dtype().size();
  std::byte* next = result.bytes().data();
  for (const int64_t position : Positions(layout)) {
    next = std::copy_n(&buffer.bytes()[position * size], size, next);
  }
  return result;
}

void Scatter(const HostArray& source, const Layout& layout, HostArray& buffer) {
  const int64_t size = buffer.dtype().size();
  const std::byte* next = source.bytes().data();
  for (const int64_t position : Positions(layout)) {
    std::copy_n(next, size, &buffer.bytes()[position * size]);
    next += size;
  }
}

}  // namespace linalgd::test
