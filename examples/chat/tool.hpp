#pragma once

#include <functional>
#include <string>
#include <vector>

#include "heed/io/json.hpp"

namespace chat {

struct Tool {
  struct Example {
    std::string request;
    std::string arguments;
  };

  std::string name;
  std::string description;
  heed::Json schema;                                   ///< Of its arguments.
  std::function<std::string(const heed::Json&)> call;  ///< It throws `heed::Error` if it fails.
  std::vector<Example> examples{};
  std::string cue_characters{};  ///< A request that has one of these may be meant for it.
  bool needs_consent = true;
  bool is_reply = false;  ///< Whether its result is the reply. Then an empty one leaves the request to the model.
};

}  // namespace chat
