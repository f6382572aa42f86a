#pragma once

// Matrix products of any size: cuts them into blocks that fit a core's cache, and shares those among threads.

#include <limits>
#include <span>

#include "heed/core/parallel.hpp"
#include "heed/kernels/scratch.hpp"
#include "heed/kernels/tile.hpp"
#include "heed/kernels/vector_products.hpp"

namespace heed::kernels::inline HEED_ISA {

/// out = left * right + addend. The rows of `out` are contiguous.
template <class T>
struct Product {
  Matrix<const T> left;
  Matrix<const T> right;
  Matrix<T> out;
  Addend<T> addend{};
  Precision precision = Precision::fp32;
  /// Called once for each part of `out` when it is complete, and still in the cache.
  FunctionRef<void(Block)> finish{};
  /// `right` as `prepack` left it at this precision, or null.
  const T* prepacked = nullptr;
};

/// The most depth in a block, in words, and the most bytes of the right factor, which stays in the level 2 cache.
inline constexpr Index block_words = 512;
inline constexpr Index block_bytes = vec_bytes == 64 ? 512 << 10 : 256 << 10;

/// The rows of the left factor that meet each panel before the next.
inline constexpr Index block_rows = 2 * strip_rows;

/// The multiply-adds that repay handing a task to another thread.
inline constexpr Index terms_per_task = 1 << 18;

/// The size of each of the fewest equal parts that are at most `most`, rounded up to a multiple of `step`.
constexpr Index even_part(Index count, Index most, Index step = 1) {
  return round_up(count <= most ? count : ceil_div(count, ceil_div(count, most)), step);
}

template <class Format, class T = typename Format::Scalar>
constexpr Index depth_of_blocks(Index depth) {
  return even_part(depth, block_words * Format::depth_per_word, lanes<T> * Format::depth_per_word);
}

/// Where the panels of a prepacked factor start, for the block at depth `start` and from `column` on.
template <class Format>
constexpr Index prepacked_offset(Index columns, Index start, Index depth, Index column) {
  return right_size<Format>(start, columns) + right_size<Format>(depth, column);
}

/// Packs a right factor once, for many short products. It must not be empty.
template <class T>
detail::Buffer prepack(Matrix<const T> right, Precision precision) {
  detail::Buffer panels;
  with_format<T>(precision, [&]<class Format>(Format) {
    panels = detail::Buffer(right_size<Format>(right.rows, right.columns + 2 * panel_columns<T>) * Index{sizeof(T)});
    const Index block_depth = depth_of_blocks<Format>(right.rows);
    parallel_for(right.columns, 4 * panel_columns<T>, [&](Index begin, Index end) {
      for (Index start = 0; start < right.rows; start += block_depth) {
        const Index depth = std::min(block_depth, right.rows - start);
        write_panels<Format>(right.row_block(start, depth).column_block(begin, end - begin),
                             panels.as<T>() + prepacked_offset<Format>(right.columns, start, depth, begin));
      }
    });
  });
  return panels;
}

/// The rows and columns of one task: the cut that lets the last thread finish first, counting what each task packs.
template <class Format, class T>
Block plan_tasks(const Product<T>& product, Index block_depth) {
  const Index rows = product.out.rows;
  const Index columns = product.out.columns;
  const Index widest = std::min<Index>(block_bytes / Index{sizeof(T)} / words_in<Format>(block_depth), 1024);
  const Index panels = ceil_div(columns, panel_columns<T>);
  // Panels that are ready, and are read only once, need not fit the cache together.
  const Index fewest_parts = product.prepacked && rows <= block_rows ? 1 : ceil_div(panels, widest / panel_columns<T>);
  const Index threads = std::min(available_threads(), ceil_div(rows * columns, terms_per_task / block_depth));

  // Costs in multiply-adds: of packing an element of the right, and of reading or packing one of the left.
  const Index right_cost = 12;
  const Index left_cost = Format::depth_per_word == 1 && product.left.column_stride == 1 ? 4 : 12;
  Block best{};
  Index best_cost = std::numeric_limits<Index>::max();
  for (Index across = fewest_parts; across < std::min(panels + 1, fewest_parts + threads); ++across) {
    for (Index down = 1; down <= threads; ++down) {
      const Index height = round_up(ceil_div(rows, down), tile_rows);
      const Index width = ceil_div(panels, across) * panel_columns<T>;
      const Index rounds = ceil_div(ceil_div(rows, height) * ceil_div(columns, width), threads);
      const Index cost = rounds * (height * width + right_cost * width + left_cost * height);
      if (cost < best_cost) best = {0, height, 0, width}, best_cost = cost;
    }
  }
  return best;
}

template <class Format, class T>
void multiply_block(const Product<T>& product, Block block, Index block_depth) {
  Scratch<T> scratch;
  T* const right_room = scratch.take(product.prepacked ? 0 : right_size<Format>(block_depth, block.columns));
  T* const left_room = scratch.take(left_size<Format>(block_rows, block_depth));
  const Matrix<const T> right_columns = product.right.column_block(block.column, block.columns);
  for (Index start = 0; start < product.left.columns; start += block_depth) {
    const Index depth = std::min(block_depth, product.left.columns - start);
    const Index offset = prepacked_offset<Format>(product.out.columns, start, depth, block.column);
    const Right<T> right = product.prepacked ? packed_right<Format>(product.prepacked + offset, depth, true)
                                             : pack_right<Format>(right_columns.row_block(start, depth), right_room);
    for (Index row = block.row; row < block.row + block.rows; row += block_rows) {
      const Index rows = std::min(block_rows, block.row + block.rows - row);
      const Left<T> left = pack_left<Format>(product.left.row_block(row, rows).column_block(start, depth), left_room);
      const Matrix<T> out = product.out.row_block(row, rows).column_block(block.column, block.columns);
      multiply<Format>(left, right, depth, out,
                       start == 0 ? product.addend.at(row, block.column) : addend_if(true, out));
      if (product.finish && start + depth == product.left.columns)
        product.finish({row, rows, block.column, block.columns});
    }
  }
}

/// With this few rows, turning a weight [columns, depth] into panels would cost more than the product.
inline constexpr Index few_rows = 64;

/// The elements of a weight whose reading repays handing a task to another thread.
inline constexpr Index weights_per_task = 1 << 15;

template <class Format, class T>
bool has_few_rows(const Product<T>& product) {
  return Format::depth_per_word == 1 && product.out.rows > 0 && product.out.rows <= few_rows &&
         product.left.columns > 0 && product.right.row_stride == 1 && !product.prepacked;
}

/// Products of one left factor that read each weight once, where it lies. Rows that fill their registers well run on
/// the tile, as the right factor of the products' transposes. Others take dot products, which are a fifth slower.
template <class T>
void multiply_few_rows(std::span<const Product<T>> products) {
  const Matrix<const T> left = products[0].left;
  const Index depth = left.columns;
  const Index stride = round_up(left.rows, lanes<T>);
  const bool by_dots = left.column_stride == 1 && (left.rows <= lanes<T> || 5 * left.rows <= 4 * stride);
  const detail::Buffer panels(by_dots ? 0 : right_size<Exact<T>>(depth, left.rows) * Index{sizeof(T)});
  if (!by_dots) write_panels<Exact<T>>(left.transposed(), panels.as<T>());
  const auto columns = [](const Product<T>& product) { return product.out.columns; };
  const Index grain = round_up(ceil_div(weights_per_task, depth), strip_rows);
  parallel_for_each(products, columns, grain, [&](const Product<T>& product, Index begin, Index end) {
    const Matrix<const T> part = product.right.transposed().row_block(begin, end - begin);
    const Matrix<T> out = product.out.column_block(begin, part.rows);
    const Addend<T> addend = product.addend.at(0, begin);
    if (by_dots) {
      dot_rows(left, part, addend, out);
    } else {
      const Matrix<T> turned{Scratch<T>().take(part.rows * stride), part.rows, left.rows, stride};
      multiply<Exact<T>, T>({part.data, strip_rows * part.row_stride, part.row_stride, 1, true},
                            packed_right<Exact<T>>(panels.as<T>(), depth), depth, turned);
      transpose<T>(turned, out, addend);
    }
    if (product.finish) product.finish({0, left.rows, begin, part.rows});
  });
}

/// One row times a matrix whose rows are contiguous, which it reads once, where it lies.
template <class T>
void multiply_one_row(const Product<T>& product) {
  const Index width =
      std::max(ceil_div(weights_per_task, product.left.columns), ceil_div(product.out.columns, available_threads()));
  parallel_for(product.out.columns, round_up(width, lanes<T>), [&](Index begin, Index end) {
    mix_rows(product.left, product.right.column_block(begin, end - begin), product.out.column_block(begin, end - begin),
             product.addend.at(0, begin));
    if (product.finish) product.finish({0, 1, begin, end - begin});
  });
}

template <class T>
void product(const Product<T>& product) {
  const Matrix<T> out = product.out;
  if (out.rows == 0 || out.columns == 0) return;
  const bool adds_a_column = product.addend.data == nullptr || product.addend.row_stride == 1;
  if (out.columns == 1 && out.rows > few_rows && out.row_stride == 1 && adds_a_column && !product.finish &&
      !product.prepacked) {
    // One column would leave the other lanes empty, and it is a row of the transposed product.
    return kernels::product<T>({product.right.transposed(),
                                product.left.transposed(),
                                {out.data, 1, out.rows},
                                {product.addend.data},
                                product.precision});
  }
  if (product.left.columns == 0) {
    for (Index row = 0; row < out.rows; ++row) {
      const T* addend = product.addend.at(row, 0).data;
      for (Index column = 0; column < out.columns; ++column) out.row(row)[column] = addend ? addend[column] : 0;
    }
    if (product.finish) product.finish({0, out.rows, 0, out.columns});
    return;
  }
  with_format<T>(product.precision, [&]<class Format>(Format) {
    const Index block_depth = depth_of_blocks<Format>(product.left.columns);
    if ((out.rows + 3) * out.columns * block_depth <
        terms_per_task / 4) {  // Planning would cost more than it could save.
      const detail::FlushDenormals flush;
      return multiply_block<Format>(product, {0, out.rows, 0, out.columns}, block_depth);
    }
    if (has_few_rows<Format>(product) && out.columns > 2 * few_rows) return multiply_few_rows<T>({&product, 1});
    const bool is_plain = Format::depth_per_word == 1 && !product.prepacked && product.left.column_stride == 1;
    if (out.rows == 1 && is_plain && product.right.column_stride == 1) return multiply_one_row(product);
    const Block task = plan_tasks<Format>(product, block_depth);
    const Index across = ceil_div(out.columns, task.columns);
    parallel_for(ceil_div(out.rows, task.rows) * across, 1, [&](Index index, Index) {
      const Index row = index / across * task.rows;
      const Index column = index % across * task.columns;
      const Block block{row, std::min(task.rows, out.rows - row), column, std::min(task.columns, out.columns - column)};
      multiply_block<Format>(product, block, block_depth);
    });
  });
}

/// Products of one left factor at one precision. With few rows they share its packing, and one hand-off to the threads.
template <class T>
void products(std::span<const Product<T>> all) {
  with_format<T>(all[0].precision, [&]<class Format>(Format) {
    Index columns = 0;
    for (const Product<T>& each : all) columns += each.out.columns;
    if (all.size() > 1 && columns > 2 * few_rows && std::ranges::all_of(all, has_few_rows<Format, T>))
      return multiply_few_rows(all);
    for (const Product<T>& each : all) product(each);
  });
}

}  // namespace heed::kernels::inline HEED_ISA
