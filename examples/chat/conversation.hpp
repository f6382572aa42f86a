#pragma once

// The turns so far, and the model's next reply to them.

#include <chrono>

#include "heed/pretrained/chat_format.hpp"
#include "heed/pretrained/text_generation.hpp"
#include "terminal.hpp"

namespace chat {

struct ConversationOptions {
  std::string system{};
  heed::Index context = 2048;  ///< The most tokens of a prompt and its reply, if the model has that many positions.
  heed::GenerateOptions decoding{.max_new_tokens = 256};
  bool shows_stats = false;
};

class Conversation {
 public:
  using Index = heed::Index;
  using Clock = std::chrono::steady_clock;

  Conversation(const heed::TextModel& writer, heed::ChatFormat format, ConversationOptions options)
      : tokenizer_(writer.tokenizer), format_(std::move(format)), options_(std::move(options)), cache_(writer.model) {
    const Index context = std::min(options_.context, writer.model.max_length().value_or(options_.context));
    heed::GenerateOptions& decoding = options_.decoding;
    decoding.max_new_tokens = std::min(decoding.max_new_tokens, context / 2);
    decoding.end_ids = format_.end_ids();
    decoding.should_stop = [](const heed::Continuation&) { return interrupted.load(); };
    room_ = context - decoding.max_new_tokens;
  }

  /// The latest facts, up to a quarter of the room, go before the first turn.
  void set_facts(const std::vector<std::string>& facts) {
    facts_.clear();
    std::size_t used = 0;
    Index left = room_ / 4;
    for (auto fact = facts.rbegin(); fact != facts.rend(); ++fact) {
      const std::string item = "\n- " + *fact;
      const Index length = std::ssize(tokenizer_.encode(item));
      if (length > left) continue;
      facts_.insert(0, item);
      left -= length;
      ++used;
    }
    if (used < facts.size()) note("the context has room for ", used, " of the ", facts.size(), " facts");
  }

  /// Streams the reply to a message. What came before Ctrl-C stays in the conversation.
  void reply_to(const std::string& message, const std::function<void(std::string_view)>& show) {
    const Clock::time_point start = Clock::now();
    const std::vector<Index> prompt = fitting_prompt(message);
    std::chrono::duration<double, std::milli> wait{};
    heed::GenerateOptions decoding = options_.decoding;
    decoding.on_token = [&](Index, Index) { wait = wait.count() > 0 ? wait : Clock::now() - start; };
    std::string reply;
    const auto on_text = [&](Index, std::string_view piece) {
      if (reply.empty() && piece.starts_with(' ')) piece.remove_prefix(1);  // It is the template's.
      reply += piece;
      show(piece);
    };
    heed::generate_text(cache_, tokenizer_, prompt, decoding, {.stop = format_.stop_texts(), .on_text = on_text});
    add_turn(message, reply);
    stats_ = heed::to_text("prompt of ", prompt.size(), " tokens, ", cache_.reused(),
                           " from the cache; first token after ", std::lround(wait.count()), " ms");
  }

  void add_turn(const std::string& message, const std::string& reply) {
    if (reply.empty()) return;  // Some templates refuse it.
    turns_.push_back({"user", message});
    turns_.push_back({"assistant", reply});
  }

  /// Of the last reply, once.
  void show_stats() {
    if (options_.shows_stats && !stats_.empty()) note(std::exchange(stats_, {}));
  }

 private:
  /// With all turns from `first` on.
  std::vector<Index> prompt_from(std::size_t first, const std::string& message) const {
    std::vector<heed::Message> messages(turns_.begin() + static_cast<Index>(first), turns_.end());
    messages.push_back({"user", message});
    std::string system = options_.system;
    if (!facts_.empty())
      system += (system.empty() ? "You are a helpful assistant." : "") + (" The user told you:" + facts_);
    if (!system.empty() && format_.takes_system_message()) {
      messages.insert(messages.begin(), {"system", system});
    } else if (!system.empty()) {
      messages[0].content.insert(0, system + "\n\n");
    }
    return format_.prompt(messages);
  }

  /// Dropping a turn moves all later ones, and the cache must be computed anew. So it frees half of the room at once.
  std::vector<Index> fitting_prompt(const std::string& message) {
    std::vector<Index> prompt = prompt_from(0, message);
    if (std::ssize(prompt) <= room_) return prompt;
    const Index least = std::ssize(prompt_from(turns_.size(), message));
    heed::require(least <= room_, "a prompt must have at most ", room_, " tokens, got ", least,
                  " for this message alone; see --context");
    std::size_t first = 0;
    while (std::ssize(prompt) > (least + room_) / 2) prompt = prompt_from(first += 2, message);
    note("the context is full: dropped the oldest ", first / 2, " of ", turns_.size() / 2, " turns");
    turns_.erase(turns_.begin(), turns_.begin() + static_cast<Index>(first));
    return prompt;
  }

  heed::Tokenizer tokenizer_;
  heed::ChatFormat format_;
  ConversationOptions options_;
  heed::PrefixCache cache_;
  Index room_ = 0;  // For a prompt.
  std::vector<heed::Message> turns_;
  std::string facts_;
  std::string stats_;
};

}  // namespace chat
