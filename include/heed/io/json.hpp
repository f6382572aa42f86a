#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/io/file.hpp"

namespace heed {

/// A value of nlohmann/json.
using Json = nlohmann::json;

/// How deep arrays and objects may nest. Copying and printing a `Json` recurse, so depth must be bounded.
inline constexpr std::size_t max_json_depth = 64;

/// The most bytes in a file of settings, such as a config or a tokenizer. The largest in use have a quarter of it.
inline constexpr Index max_settings_bytes = Index{128} << 20;

namespace detail {

/// Builds a value, and refuses deep nesting and duplicate keys on the way. The parser's own callback could do the same,
/// but it takes quadratic time on an object of many objects.
class JsonBuilder final : public Json::json_sax_t {
 public:
  Json result;

  JsonBuilder(std::string_view text, std::string_view source) : text_(text), source_(source) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t&) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& value) override { return add(value); }
  bool start_object(std::size_t) override { return enter(Json::value_t::object); }
  bool start_array(std::size_t) override { return enter(Json::value_t::array); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    const auto [member, is_new] = open_.back()->get_ref<Json::object_t&>().try_emplace(name);
    require(is_new, source_, ": JSON keys must be distinct, got \"", name, "\" twice");
    member_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    std::string message = error.what();
    // A text of one line may be any line of its file, and then `source` says which.
    constexpr std::string_view first_line = "line 1, ";
    const std::size_t place = message.find(first_line);
    if (place != std::string::npos && text_.find('\n') == std::string_view::npos)
      message.erase(place, first_line.size());
    const std::size_t after_code = message.find("] ") + 2;
    fail(source_, ": not valid JSON: ", message.substr(after_code, longest_message));
  }

 private:
  // The parser quotes the token that it stopped in, which can be the rest of the file.
  static constexpr std::size_t longest_message = 240;

  Json& next_place() {
    return !open_.empty() && open_.back()->is_array() ? open_.back()->get_ref<Json::array_t&>().emplace_back()
                                                      : *member_;
  }

  bool add(Json value) {
    next_place() = std::move(value);
    return true;
  }

  bool enter(Json::value_t kind) {
    require(open_.size() < max_json_depth, source_, ": JSON must not nest deeper than ", max_json_depth, " levels");
    open_.push_back(&(next_place() = Json(kind)));
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::string_view source_;
  std::vector<Json*> open_;  // The arrays and objects that have not ended.
  Json* member_ = &result;   // Where the next value goes, unless it is in an array.
};

}  // namespace detail

/// Parses untrusted JSON. Bad syntax, a duplicate key or nesting beyond `max_json_depth` is an error naming `source`.
inline Json parse_json(std::string_view text, const std::string& source) {
  // The parser would take a zero byte for the end of the text.
  const std::size_t zero = text.find('\0');
  require(zero == std::string_view::npos, source, ": not valid JSON: a zero byte at offset ", zero);
  detail::JsonBuilder builder(text, source);
  Json::sax_parse(text, &builder);
  return std::move(builder.result);
}

/// Parses a JSON file of up to `max_settings_bytes`, as `parse_json` does.
inline Json read_json(const Path& path) { return parse_json(read_file(path, max_settings_bytes), path.string()); }

}  // namespace heed
