#pragma once

// One step of a recurrent cell for one sequence, in PyTorch's order of gates. With H the hidden size:
//   input      [gates * H]  the projected input
//   saved      [4 H]        comes as the projected previous state, and leaves as what backward needs
//   state      [parts * H]  the hidden state, then the cell if there is one
//   dprojected [gates * H]  the gradient of the projected previous state
// Backward adds to `dprevious` only what bypasses that projection.

#include "heed/kernels/math.hpp"

namespace heed::kernels::inline HEED_ISA {

inline constexpr Index saved_per_hidden = 4;

struct GruCell {
  static constexpr Index gates = 3;
  static constexpr Index parts = 1;

  template <class T>
  static void forward(Index size, const T* input, const T* previous, T* saved, T* state) {
    for_vecs<T>(size, [=](auto at) {
      const Vec<T> reset = sigmoid(at.load(input) + at.load(saved));
      const Vec<T> update = sigmoid(at.load(input + size) + at.load(saved + size));
      const Vec<T> fresh = tanh(at.load(input + 2 * size) + reset * at.load(saved + 2 * size));
      at.store(saved, reset);
      at.store(saved + size, update);
      at.store(saved + 3 * size, fresh);
      at.store(state, fresh + update * (at.load(previous) - fresh));
    });
  }

  /// The input's third gradient differs from the state's by the reset gate. It waits in `dstate`, which is spent.
  template <class T>
  static void backward(Index size, const T* saved, const T* previous, const T* /*state*/, T* dstate, T* dprevious,
                       T* dprojected) {
    for_vecs<T>(size, [=](auto at) {
      const Vec<T> reset = at.load(saved);
      const Vec<T> update = at.load(saved + size);
      const Vec<T> fresh = at.load(saved + 3 * size);
      const Vec<T> grad = at.load(dstate);
      const Vec<T> dfresh = grad * (1 - update) * (1 - fresh * fresh);
      at.store(dprojected, dfresh * at.load(saved + 2 * size) * reset * (1 - reset));
      at.store(dprojected + size, grad * (at.load(previous) - fresh) * update * (1 - update));
      at.store(dprojected + 2 * size, dfresh * reset);
      at.store(dprevious, at.load(dprevious) + grad * update);
      at.store(dstate, dfresh);
    });
  }

  /// Turns `dprojected` into the input's gradient.
  template <class T>
  static void to_input_gradient(Index size, const T* dstate, T* dprojected) {
    std::copy_n(dstate, size, dprojected + 2 * size);
  }
};

struct LstmCell {
  static constexpr Index gates = 4;
  static constexpr Index parts = 2;

  template <class T>
  static void forward(Index size, const T* input, const T* previous, T* saved, T* state) {
    for_vecs<T>(size, [=](auto at) {
      const auto gate = [=](Index which, auto squash) {
        const Vec<T> value = squash(at.load(input + which * size) + at.load(saved + which * size));
        at.store(saved + which * size, value);
        return value;
      };
      const auto open = [](Vec<T> x) { return sigmoid(x); };
      const Vec<T> cell =
          gate(0, open) * gate(2, [](Vec<T> x) { return tanh(x); }) + gate(1, open) * at.load(previous + size);
      at.store(state, gate(3, open) * tanh(cell));
      at.store(state + size, cell);
    });
  }

  template <class T>
  static void backward(Index size, const T* saved, const T* previous, const T* state, T* dstate, T* dprevious,
                       T* dprojected) {
    for_vecs<T>(size, [=](auto at) {
      const Vec<T> in = at.load(saved);
      const Vec<T> forget = at.load(saved + size);
      const Vec<T> fresh = at.load(saved + 2 * size);
      const Vec<T> out = at.load(saved + 3 * size);
      const Vec<T> squashed = tanh(at.load(state + size));
      const Vec<T> dcell = at.load(dstate + size) + at.load(dstate) * out * (1 - squashed * squashed);
      at.store(dprojected, dcell * fresh * in * (1 - in));
      at.store(dprojected + size, dcell * at.load(previous + size) * forget * (1 - forget));
      at.store(dprojected + 2 * size, dcell * in * (1 - fresh * fresh));
      at.store(dprojected + 3 * size, at.load(dstate) * squashed * out * (1 - out));
      at.store(dprevious + size, at.load(dprevious + size) + dcell * forget);
    });
  }

  /// The two projections are summed, so they have one gradient.
  template <class T>
  static void to_input_gradient(Index /*size*/, const T* /*dstate*/, T* /*dprojected*/) {}
};

}  // namespace heed::kernels::inline HEED_ISA
