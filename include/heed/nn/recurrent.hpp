#pragma once

// GRU and LSTM, on [batch, length, width].

#include "heed/nn/layers.hpp"
#include "heed/nn/packed.hpp"

namespace heed::nn {

/// What a `GRU` or an `LSTM` has beside its widths.
struct RecurrentOptions {
  Index layers = 1;            ///< How many there are.
  bool bidirectional = false;  ///< Each layer also runs backwards.
  double dropout = 0;          ///< Between layers.
  bool bias = true;            ///< Whether the projections have one.
};

/// Each is [layers * directions, batch, hidden], as in PyTorch. One that is left out is zeros.
template <Real T = float>
struct RecurrentState {
  Tensor<T> hidden{};  ///< Each pass's last output.
  Tensor<T> cell{};    ///< Only an LSTM has one.

  /// The same values outside the graph, to carry into the next batch.
  RecurrentState detach() const {
    return {hidden.defined() ? hidden.detach() : hidden, cell.defined() ? cell.detach() : cell};
  }

  /// Keeps these rows of the batch, in this order, as `generate` asks.
  void select(std::span<const Index> rows) {
    for (Tensor<T>* part : {&hidden, &cell}) {
      if (part->defined()) *part = index_select(*part, 1, tensor(std::vector(rows.begin(), rows.end())));
    }
  }
};

/// What a `GRU` or an `LSTM` takes beside its input.
template <Real T>
struct RecurrentInputs {
  Padding padding{};  ///< Each row runs over its real tokens alone, in both directions. Padding comes out as zeros.
  RecurrentState<T> state{};  ///< To start from.
};

/// What a `GRU` or an `LSTM` gives.
template <Real T>
struct RecurrentResult {
  Tensor<T> output;         ///< [batch, length, directions * hidden]
  RecurrentState<T> state;  ///< After each row's last real token.
};

/// Layers of a recurrent cell, as in PyTorch. Use it as `GRU` or `LSTM`.
template <Real T, class Cell>
struct Recurrent : MoveOnly {
  /// One layer in one direction: PyTorch's `ih` and `hh` weights.
  struct Pass {
    Linear<T> input;  ///< From the input to the gates.
    Linear<T> state;  ///< From the hidden state to the gates.

    static void members(auto& self, auto&& visit) {
      visit("input", self.input);
      visit("state", self.state);
    }
  };

  std::vector<Pass> passes;  ///< Layer by layer, forwards and then backwards.
  Dropout dropout;           ///< Between layers.

  Recurrent(Index width, Index hidden, const RecurrentOptions& options = {})
      : dropout(options.dropout), hidden_(hidden), directions_(options.bidirectional ? 2 : 1) {
    require(options.layers > 0 && hidden > 0, "Recurrent: layers and hidden size must be positive, got ",
            options.layers, " and ", hidden);
    const auto projection = [&](Index in) {
      const double bound = 1 / std::sqrt(static_cast<double>(hidden));
      Linear<T> layer(in, Cell::gates * hidden, {.bias = false});
      layer.weight = init::uniform<T>(layer.weight.shape(), bound);
      if (options.bias) layer.bias = init::uniform<T>({Cell::gates * hidden}, bound);
      return layer;
    };
    for (Index pass = 0; pass < options.layers * directions_; ++pass) {
      passes.push_back({projection(pass < directions_ ? width : directions_ * hidden), projection(hidden)});
    }
  }

  static void members(auto& self, auto&& visit) {
    visit("passes", self.passes);
    visit("dropout", self.dropout);
  }

  /// On [batch, length, width].
  RecurrentResult<T> operator()(const Tensor<T>& input, const RecurrentInputs<T>& inputs = {}) const {
    Packed<T> x = Packed<T>::of("Recurrent", input, inputs.padding);
    const Tensor<T> initial = joined(inputs.state, input.size(0));
    std::vector<detail::TimeOrder> orders;
    while (std::ssize(orders) < directions_) orders.emplace_back(x.padding.sequences(), !orders.empty());

    std::vector<Tensor<T>> finals;
    while (finals.size() < passes.size()) {
      const Tensor<T> tokens = finals.empty() ? x.tokens : dropout(x.tokens);
      std::vector<Tensor<T>> outputs;
      for (const detail::TimeOrder& order : orders) {
        const Pass& pass = passes[finals.size()];
        require(pass.state.weight.shape() == Shape{Cell::gates * hidden_, hidden_} &&
                    pass.input.weight.size(0) == Cell::gates * hidden_,
                "Recurrent: the weights do not fit a hidden size of ", hidden_, ", got ", pass.input.weight.shape(),
                " and ", pass.state.weight.shape());
        require(!pass.state.adapter, "Recurrent: the state's projection is fused, so it must have no adapter");
        const Tensor<T> states = detail::recur<Cell>(pass.input(index_select(tokens, 0, order.tokens)),
                                                     index_select(initial[std::ssize(finals)], 0, order.sequences),
                                                     pass.state.weight, pass.state.bias, order.running);
        outputs.push_back(index_select(part(states, 0), 0, order.token_states));
        finals.push_back(index_select(states, 0, order.final_states));
      }
      x.tokens = directions_ == 1 ? outputs[0] : cat(outputs, 1);
    }
    const Tensor<T> last = stack(finals);
    return {x.unpack(), {part(last, 0), Cell::parts == 2 ? part(last, 1) : Tensor<T>()}};
  }

 private:
  /// The op keeps the hidden state and the cell side by side.
  Tensor<T> joined(const RecurrentState<T>& state, Index batch) const {
    const Shape shape{passes.size(), batch, hidden_};
    require(Cell::parts == 2 || !state.cell.defined(), "Recurrent: a GRU's state has no cell");
    const auto checked = [&](const Tensor<T>& given) {
      if (!given.defined()) return zeros<T>(shape);
      require(given.shape() == shape, "Recurrent: the state must have shape ", shape, ", got ", given.shape());
      return given;
    };
    return Cell::parts == 1 ? checked(state.hidden) : cat({checked(state.hidden), checked(state.cell)}, 2);
  }

  Tensor<T> part(const Tensor<T>& states, Index which) const {
    return Cell::parts == 1 ? states : states.slice(-1, which * hidden_, (which + 1) * hidden_);
  }

  Index hidden_;
  Index directions_;
};

/// `auto [output, state] = gru(x, {.padding = padding, .state = earlier});`
template <Real T = float>
using GRU = Recurrent<T, kernels::GruCell>;

/// The same, with a `cell` in its state.
template <Real T = float>
using LSTM = Recurrent<T, kernels::LstmCell>;

}  // namespace heed::nn
