#pragma once

// A folder of text files, cut into passages that a sentence encoder can take whole.

#include <sstream>
#include <vector>

#include "heed/core/index.hpp"
#include "terminal.hpp"

namespace chat {

struct Passage {
  std::string source;  ///< The file, and the line where it starts.
  std::string text;
};

inline constexpr std::size_t most_passage_bytes = 600;

/// How much of a long text a passage takes: up to the end of a sentence, or else of a word, or else of a character.
inline std::size_t passage_length(std::string_view text) {
  if (text.size() <= most_passage_bytes) return text.size();
  for (const std::string_view end : {". ", ".\n", "\n", " "}) {
    const std::size_t place = text.substr(0, most_passage_bytes).rfind(end);
    if (place != std::string_view::npos && place > most_passage_bytes / 3) return place + end.size();
  }
  return heed::detail::start_of_character(text, most_passage_bytes);
}

/// A passage for each paragraph, and more for a long one. A Markdown heading stays with what follows it.
inline void add_passages(const std::string& name, const std::string& text, std::vector<Passage>& passages) {
  std::istringstream lines(printable(text) + "\n\n");
  std::string paragraph;
  heed::Index first_line = 1, number = 0;
  bool is_heading = false;
  for (std::string line; std::getline(lines, line);) {
    if (++number; paragraph.empty()) first_line = number;
    const bool is_blank = line.find_first_not_of(" \t") == std::string::npos;
    if (!is_blank) is_heading = line.starts_with('#');
    if (!paragraph.empty() || !is_blank) paragraph += line + '\n';
    if (!is_blank || (is_heading && lines.peek() != EOF)) continue;
    paragraph.erase(paragraph.find_last_not_of(" \t\n") + 1);
    for (std::string_view rest = paragraph; !rest.empty();) {
      const std::string_view part = rest.substr(0, passage_length(rest));
      passages.push_back({heed::to_text(name, ':', first_line), std::string(part)});
      first_line += std::ranges::count(part, '\n');
      rest.remove_prefix(part.size());
    }
    paragraph.clear();
  }
}

/// Of the .txt and .md files in a folder and below it. Hidden ones and links are left out.
inline std::vector<Passage> read_passages(const heed::Path& folder) {
  std::vector<heed::Path> files;
  for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const heed::Path& path = entry->path();
    const std::string extension = heed::detail::lowercase(printable(path.extension().string()));
    if (path.filename().string().starts_with('.') || entry->is_symlink()) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && (extension == ".txt" || extension == ".md")) {
      files.push_back(path);
    }
  }
  std::ranges::sort(files);
  std::vector<Passage> passages;
  for (const heed::Path& path : files) {
    const std::string text = heed::read_file(path);
    heed::detail::require_utf8(text, printable(path.string()), ": the text");
    add_passages(path.lexically_relative(folder).string(), text, passages);
  }
  heed::require(!passages.empty(), folder.string(), ": there must be text in a .txt or .md file, got none");
  return passages;
}

}  // namespace chat
