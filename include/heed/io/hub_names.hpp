#pragma once

// Names come from users, index files and servers, and become paths. These are the rules that each kind must meet.

#include <algorithm>
#include <string>
#include <string_view>

namespace heed::detail::hub {

inline bool is_word_character(char c) {
  return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9') || c == '_';
}

/// Whether the text is letters, digits and `_`, with `-` and `.` between them. Such a name is safe for a file.
inline bool is_plain_name(std::string_view text) {
  return !text.empty() && is_word_character(text.front()) && is_word_character(text.back()) &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || c == '-' || c == '.'; });
}

/// Whether the hub allows the name: `gpt2` or `owner/name`. The cache keeps `--` for the slash.
inline bool is_repository_id(std::string_view text) {
  const auto is_part = [](std::string_view part) {
    return is_plain_name(part) && part.size() <= 96 && part.find("--") == part.npos && part.find("..") == part.npos;
  };
  const auto slash = text.find('/');
  return is_part(text.substr(0, slash)) && (slash == text.npos || is_part(text.substr(slash + 1)));
}

/// Whether the text is a whole Git hash.
inline bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

/// Whether the path can only lead down from a folder.
inline bool is_inner_path(const std::string& path) {
  const auto has = [enclosed = '/' + path + '/'](const char* part) { return enclosed.find(part) != enclosed.npos; };
  return !has("//") && !has("/./") && !has("/../") &&
         std::ranges::none_of(path, [](unsigned char c) { return c < ' ' || c == '\\'; });
}

}  // namespace heed::detail::hub
