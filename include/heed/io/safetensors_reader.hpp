#pragma once

#include <bit>
#include <map>

#include "heed/io/file.hpp"
#include "heed/io/json.hpp"
#include "heed/kernels/half.hpp"
#include "heed/tensor.hpp"

namespace heed {

/// The most bytes of JSON that a safetensors file may start with, as in the format's reference.
inline constexpr Index max_safetensors_header = 100'000'000;

/// An open safetensors file. Opening checks the header against the file's size, and reads no tensor.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(const Path& path) : path_(path), file_(detail::open_file(path, "rb")) {
    size_ = detail::size_of_regular_file(file_, path);
    char start[8];
    read_bytes(0, sizeof start, start);
    check(std::string_view(start, sizeof start) != "version ",
          "this is a Git LFS pointer; fetch the file itself with `git lfs pull`");
    const auto length = std::bit_cast<Index>(start);
    check(0 < length && length <= std::min<Index>(size_ - 8, max_safetensors_header),
          "not a whole safetensors file: it claims a header of ", static_cast<std::uint64_t>(length),
          " bytes, and has ", size_);
    std::string text(to_size(length), ' ');
    read_bytes(8, length, text.data());
    try {
      parse_header(parse_json(text, path.string()), 8 + length, size_);
    } catch (const Json::exception& error) {
      check(false, "not a safetensors header: ", error.what());
    }
  }

  /// The file that is open.
  const Path& path() const { return path_; }
  /// The texts in its header.
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  /// Whether it has a tensor of this name.
  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// That of a tensor, without reading it.
  const Shape& shape(const std::string& name) const { return entry(name).shape; }

  /// Those of all its tensors, sorted.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const auto& named : entries_) all.push_back(named.first);
    return all;
  }

  /// Reads a tensor. Real types of any width convert to `float` or `double`; the others convert to any type.
  template <class T = float>
  Tensor<T> read(const std::string& name) const {
    const Entry& found = entry(name);
    const std::string& dtype = found.dtype;
    check(Real<T> || dtype.find('F') == std::string::npos, "\"", name, "\" holds real numbers (", dtype,
          "), not integers");
    if (dtype == "F32") return read_as<T, float>(found);
    if (dtype == "F64") return read_as<T, double>(found);
    if (dtype == "F16") return read_as<T, kernels::Float16>(found);
    if (dtype == "BF16") return read_as<T, kernels::Bfloat16>(found);
    if (dtype == "I64") return read_as<T, std::int64_t>(found);
    if (dtype == "I32") return read_as<T, std::int32_t>(found);
    if (dtype == "I16") return read_as<T, std::int16_t>(found);
    if (dtype == "I8") return read_as<T, std::int8_t>(found);
    check(dtype == "U8" || dtype == "BOOL", "\"", name, "\" has type ", dtype, ", which heed does not read");
    return read_as<T, std::uint8_t>(found);
  }

  /// As `read`, but floats that are aligned in the file stay there, and take memory of their own only where they are
  /// changed. The file never changes through them. While they live it may be replaced, but not rewritten in place.
  Tensor<float> map(const std::string& name) {
    const Entry& found = entry(name);
    if (found.dtype != "F32" || found.begin % Index{sizeof(float)} != 0) return read(name);
    if (!mapping_) mapping_ = detail::map_file(file_, path_, size_, /*writable=*/true);
    auto storage =
        std::make_shared<detail::Storage>(static_cast<std::byte*>(mapping_.get()) + found.begin, true, mapping_);
    return detail::TensorAccess::make<float>(std::move(storage), found.shape, contiguous_strides(found.shape));
  }

 private:
  struct Entry {
    std::string dtype;
    Shape shape;
    Index begin;
  };

  template <class... Parts>
  void check(bool condition, const Parts&... parts) const {
    require(condition, path_.native(), ": ", parts...);
  }

  const Entry& entry(const std::string& name) const {
    const auto found = entries_.find(name);
    check(found != entries_.end(), "there is no tensor \"", name, "\"");
    return found->second;
  }

  Index count_in(const Json& number, const std::string& name) const {
    check(number.is_number_unsigned() && number.get<Index>() >= 0, "the sizes and offsets of \"", name,
          "\" must be whole and not negative, got ", number);
    return number.get<Index>();
  }

  void parse_header(const Json& header, Index data_start, Index file_size) {
    static const std::map<std::string, Index> widths{
        {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"U16", 2}, {"I16", 2}, {"F16", 2},
        {"BF16", 2}, {"U32", 4}, {"I32", 4}, {"F32", 4},     {"U64", 8},     {"I64", 8}, {"F64", 8}};
    check(header.is_object(), "the header must be a JSON object");
    std::vector<std::pair<Index, Index>> ranges;
    for (const auto& [name, fields] : header.get_ref<const Json::object_t&>()) {
      if (name == "__metadata__") {
        if (!fields.is_null()) fields.get_to(metadata_);
        continue;
      }
      const auto dtype = fields.at("dtype").get<std::string>();
      check(widths.contains(dtype), "\"", name, "\" has the unknown type ", dtype);
      const auto& sizes = fields.at("shape").get_ref<const Json::array_t&>();
      check(std::ssize(sizes) <= max_rank, "\"", name, "\" has more than ", max_rank, " dimensions");
      Shape shape;
      for (const Json& size : sizes) shape.push_back(count_in(size, name));
      const Index begin = count_in(fields.at("data_offsets").at(0), name);
      const Index end = count_in(fields.at("data_offsets").at(1), name);
      const Index bytes = checked_numel(path_.c_str(), shape) * widths.at(dtype);
      check(end - begin == bytes, "\"", name, "\" of shape ", shape, " needs ", bytes, " bytes, got ", end - begin);
      check(end <= file_size - data_start, "the file is cut off: \"", name, "\" ends at byte ", end, " of ",
            file_size - data_start);
      entries_[name] = {dtype, shape, data_start + begin};
      ranges.emplace_back(begin, end);
    }
    std::sort(ranges.begin(), ranges.end());
    ranges.emplace_back(file_size - data_start, 0);
    for (Index covered = 0; const auto& [begin, end] : ranges) {
      check(begin == covered, "the tensors must cover the data exactly, got a gap or an overlap at byte ", covered);
      covered = end;
    }
  }

  void read_bytes(Index offset, Index count, void* to) const {
    parallel_for(count, Index{1} << 17, [&](Index done, Index end) {
      while (done < end) {
        const Index got =
            ::pread(::fileno(file_.get()), static_cast<char*>(to) + done, to_size(end - done), offset + done);
        detail::require_io(got >= 0, path_, "read");
        check(got > 0, "the file is cut off at byte ", offset + done);
        done += got;
      }
    });
  }

  template <class T, class Stored>
  Tensor<T> read_as(const Entry& stored) const {
    const Index bytes = stored.shape.numel() * Index{sizeof(Stored)};
    if constexpr (std::same_as<T, Stored>) {
      Tensor<T> tensor = empty<T>(stored.shape);
      read_bytes(stored.begin, bytes, tensor.mutable_data());
      return tensor;
    } else {
      const detail::Buffer buffer(bytes);
      read_bytes(stored.begin, bytes, buffer.as<Stored>());
      return detail::generated<T>(stored.shape, [values = buffer.as<Stored>()](Index i) {
        return static_cast<std::conditional_t<sizeof(Stored) == 1, int, Stored>>(values[i]);
      });
    }
  }

  Path path_;
  detail::File file_;
  Index size_ = 0;
  std::shared_ptr<void> mapping_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace heed
