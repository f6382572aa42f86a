#pragma once

// Ids for a text of which only the template's own parts may give control tokens.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "heed/text/tokenizer.hpp"

namespace heed::detail {

struct ChatPiece {
  std::string text;
  bool from_template;
};

class ChatEncoder {
 public:
  /// A marker that is no token is text like any other.
  ChatEncoder(Tokenizer tokenizer, std::vector<std::string> markers)
      : tokenizer_(std::move(tokenizer)), markers_(std::move(markers)) {
    std::erase_if(markers_, [&](const std::string& marker) { return marker.empty() || !tokenizer_.find(marker); });
  }

  /// The ids of the pieces, joined. `context` is the template's text before them, and gives no ids itself.
  std::vector<Index> encode(std::span<const ChatPiece> pieces, std::string context = "") const {
    std::vector<Index> ids;
    std::string stretch;
    const auto end_stretch = [&](const std::string& marker) {
      if (!stretch.empty()) add_between(context, std::exchange(stretch, {}), marker, ids);
      if (!marker.empty()) ids.push_back(tokenizer_.id(marker));
      context = marker;
    };
    for (const ChatPiece& piece : pieces) {
      for (std::string_view rest = piece.text; !rest.empty();) {
        const std::string marker = piece.from_template ? marker_starting(rest) : "";
        if (marker.empty()) {
          stretch += rest[0];
        } else {
          end_stretch(marker);
        }
        rest.remove_prefix(std::max<std::size_t>(marker.size(), 1));
      }
    }
    end_stretch("");
    return ids;
  }

 private:
  /// A text's neighbours decide on spaces at its ends, so it is encoded between them, unless it would then merge with
  /// them or give a control token.
  void add_between(const std::string& context, const std::string& text, const std::string& marker,
                   std::vector<Index>& ids) const {
    const std::vector<Index> head = tokenizer_.encode(context, {.match_special_tokens = true});
    std::vector<Index> all = tokenizer_.encode(context + text + marker, {.match_special_tokens = true});
    const bool ends_apart = marker.empty() || (!all.empty() && all.back() == tokenizer_.id(marker));
    if (ends_apart && !marker.empty()) all.pop_back();
    if (!ends_apart || !drop_start(all, head) || has_control_token(all)) return add_as_text(text, ids);
    ids.insert(ids.end(), all.begin(), all.end());
  }

  /// A tokenizer that does not list a marker as special matches it in any text, so the text is cut within each.
  void add_as_text(std::string_view text, std::vector<Index>& ids) const {
    while (!text.empty()) {
      std::size_t cut = 0;
      while (cut < text.size() && marker_starting(text.substr(cut)).empty()) ++cut;
      if (cut < text.size()) cut += first_character(text.substr(cut)).bytes.size();
      const std::string part(text.substr(0, cut));
      std::vector<Index> own = tokenizer_.encode('\n' + part);  // SentencePiece would put a space before a text.
      if (!drop_start(own, tokenizer_.encode("\n"))) own = tokenizer_.encode(part);
      for (const Index id : own) {
        require(!is_marker(id), "ChatFormat: a message must not give the control token \"", tokenizer_.token(id), '"');
        ids.push_back(id);
      }
      text.remove_prefix(cut);
    }
  }

  /// The marker that the text starts with, or nothing.
  std::string marker_starting(std::string_view text) const {
    const auto found = std::ranges::find_if(markers_, [&](const std::string& each) { return text.starts_with(each); });
    return found == markers_.end() ? "" : *found;
  }

  static bool drop_start(std::vector<Index>& ids, const std::vector<Index>& start) {
    const auto [in_start, in_ids] = std::ranges::mismatch(start, ids);
    if (in_start != start.end()) return false;
    ids.erase(ids.begin(), in_ids);
    return true;
  }

  bool is_marker(Index id) const { return std::ranges::count(markers_, tokenizer_.token(id)) > 0; }

  bool has_control_token(const std::vector<Index>& ids) const {
    return std::ranges::any_of(ids, [&](Index id) { return is_marker(id); }) ||
           tokenizer_.decode(ids, {.skip_unknown_token = true}) !=
               tokenizer_.decode(ids, {.skip_special_tokens = false});
  }

  Tokenizer tokenizer_;
  std::vector<std::string> markers_;
};

}  // namespace heed::detail
