#pragma once

// A weight that is packed once, in a smaller format, into panels that the tile streams from start to end.

#include "heed/core/compact.hpp"
#include "heed/kernels/product.hpp"
#include "heed/kernels/weight_formats.hpp"

namespace heed::kernels::inline HEED_ISA {

template <class Format>
class PackedMatrix final : public detail::CompactMatrix {
 public:
  /// The rows of `weight` are contiguous.
  explicit PackedMatrix(Matrix<const float> weight)
      : CompactMatrix(weight.rows, weight.columns),
        words_(words_in<Format>(columns)),
        stream_stride_(ceil_div(rows, band) * words_ * Format::right_word),
        panels_(streams * stream_stride_ * Index{sizeof(float)}) {
    parallel_for(rows, width, [&](Index begin, Index end) {
      Scratch<float> scratch;
      const Matrix<float> turned{scratch.take(words_ * group_depth * width), words_ * group_depth, width};
      fill<float>(turned.data, turned.rows * width, 0);
      transpose<float>(weight.row_block(begin, end - begin), turned);
      for (Index word = 0; word < words_; ++word) {
        for (Index vec = 0; vec < tile_vecs; ++vec) {
          WeightGroup group;
          for (Index i = 0; i < group_depth; ++i)
            group[i] = load(turned.row(word * group_depth + i) + vec * lanes<float>);
          Format::write_right(group, vec, word_of(begin, word));
        }
      }
    });
  }

  void expand(Index first, Index count, float* out) const override {
    parallel_for(count, grain_for(columns), [&](Index begin, Index end) {
      for (Index row = first + begin; row < first + end; ++row) {
        for (Index column = 0; column < columns; ++column) {
          out[(row - first) * columns + column] = Format::read_right(
              word_of(row, column / group_depth), row % width / lanes<float>, column % group_depth)[row % lanes<float>];
        }
      }
    });
  }

  void multiply(const float* x, Index count, std::span<const Product> products) const override {
    const Index stride = words_ * Format::left_word;
    const detail::Buffer inputs(count * stride * Index{sizeof(float)});
    parallel_for(count, grain_for(columns), [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) write_input(x + row * columns, inputs.as<float>() + row * stride);
    });
    // Neighbouring tasks share their strip of the input, and follow each other through the weight.
    const Index span = round_up(ceil_div(weights_per_task, columns), band);
    const auto tasks = [=](const Product& product) {
      return ceil_div(count, strip_rows) * ceil_div(product.weight->rows, span);
    };
    parallel_for_each(products, tasks, 1, [=, words = inputs.as<float>()](const Product& product, Index task, Index) {
      const auto& weight = static_cast<const PackedMatrix&>(*product.weight);
      const Index across = ceil_div(weight.rows, span);
      const Index row = task / across * strip_rows;
      const Index column = task % across * span;
      const Block block{row, std::min(strip_rows, count - row), column, std::min(span, weight.rows - column)};
      weight.multiply_block({words + row * stride, 0, stride, Format::left_word}, product, block);
      if (product.finish) product.finish(block);
    });
  }

 private:
  static constexpr Index width = panel_columns<float>;
  /// The sums of a tile for one or two rows. They span a band of several panels, which they read side by side.
  static constexpr int band_vecs = 8;
  static constexpr Index band = band_vecs * lanes<float>;
  /// Memory is read fastest in a few long streams, so each panel of a band lies in its own: [streams, bands, words].
  static constexpr Index streams = band / width;

  float* word_of(Index row, Index word) const {
    return panels_.as<float>() + row % band / width * stream_stride_ +
           (row / band * words_ + word) * Format::right_word;
  }

  void multiply_block(Left<float> left, const Product& product, Block block) const {
    const Index step = block.rows == 2 ? band / 2 : band;
    for (Index column = block.column; column < block.column + block.columns; column += step) {
      const Right<float> right{word_of(column, 0), stream_stride_, Format::right_word};
      const Matrix<float> out{product.out + block.row * rows + column, block.rows, std::min(step, rows - column), rows};
      const Addend<float> bias = Addend<float>{product.bias}.at(0, column);
      if (out.rows <= 2 && out.columns == step) {
        const auto tile = out.rows == 1 ? multiply_tile<Format, 1, band_vecs> : multiply_tile<Format, 2, band_vecs / 2>;
        tile({left, right, words_, bias, out.data, rows, lanes<float>, left.data, 0});
      } else {
        kernels::multiply<Format>(left, right, columns, out, bias);
      }
    }
  }

  void write_input(const float* row, float* out) const {
    const Index whole = columns / group_depth;
    for (Index word = 0; word < whole; ++word)
      Format::write_left(row + word * group_depth, out + word * Format::left_word);
    if (whole == words_) return;
    float last[group_depth] = {};
    std::copy(row + whole * group_depth, row + columns, last);
    Format::write_left(last, out + whole * Format::left_word);
  }

  Index words_;
  Index stream_stride_;
  detail::Buffer panels_;
};

/// `format` is any but fp32.
template <class T>
std::shared_ptr<detail::CompactMatrix> pack_matrix(Matrix<const T> weight, WeightFormat format) {
  const auto pack = [&]<class Format>(Format) { return std::make_shared<PackedMatrix<Format>>(weight); };
  if (format == WeightFormat::int4) return pack(IntegerWeights<4>{});
  if (format == WeightFormat::int8) return pack(IntegerWeights<8>{});
  return pack(Bf16Weights{});
}

}  // namespace heed::kernels::inline HEED_ISA
