// A library's accessors, for a system folder: hidden members in bases, a row for each subscript, and
// a view whose layout is a policy.
#pragma once

namespace tensors {

template <typename T> class RowBase {
public:
  __host__ __device__ RowBase(T *first, const int *steps) : first_(first), steps_(steps) {}

protected:
  T *first_;
  const int *steps_;
};

template <typename T> struct Row : RowBase<T> {
  __host__ __device__ Row(T *first, const int *steps) : RowBase<T>(first, steps) {}
  __host__ __device__ T &operator[](int i) { return this->first_[this->steps_[0] * i]; }
};

template <typename T, int N> class Packed {
public:
  Packed(T *first, int rows, int columns) : first_(first), sizes_{rows, columns}, steps_{columns, 1} {}
  __host__ __device__ int size(int i) const { return sizes_[i]; }
  __host__ __device__ int stride(int i) const { return steps_[i]; }
  __host__ __device__ T *data() const { return first_; }

protected:
  T *first_;
  int sizes_[N];
  int steps_[N];
};

template <typename T> struct Matrix : Packed<T, 2> {
  using Packed<T, 2>::Packed;
  __device__ Row<T> operator[](int i) {
    const int *rest = this->steps_ + 1;
    return Row<T>(this->first_ + this->steps_[0] * i, rest);
  }
};

struct ByRows {
  __device__ static int offset(int i, int j, int pitch) { return i * pitch + j; }
};
struct Broadcast {
  __device__ static int offset(int i, int, int) { return i; }
};

template <typename T, typename Layout> struct View : Layout {
  View(T *first, int pitch) : first(first), pitch(pitch) {}
  __device__ T &operator()(int i, int j) const { return first[this->offset(i, j, pitch)]; }
  T *first;
  int pitch;
};

// It gives out its pointer only by a name that means something else.
template <typename T> struct Shifted : Packed<T, 2> {
  using Packed<T, 2>::Packed;
  __host__ __device__ T *data() const { return nullptr; }
  __device__ T &operator()(int i) const { return this->first_[i]; }
};

} // namespace tensors
