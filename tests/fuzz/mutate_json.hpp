#pragma once

// Changes a value within JSON. Changing bytes alone seldom gets past the syntax to the code that reads the values.

#include <random>

#include "heed/io/json.hpp"

namespace heed::testing {

/// A value at any depth. Each level is as likely as the next, so that a vocabulary does not crowd out the settings.
inline Json& somewhere_in(Json& json, std::minstd_rand& random) {
  Json* place = &json;
  while (place->is_structured() && !place->empty() && (place == &json || random() % 6 > 0))
    place = &*std::next(place->begin(), static_cast<Index>(random() % place->size()));
  return *place;
}

/// Replaces, removes or adds one value. `donor` has further values and keys.
inline void mutate(Json& json, Json donor, std::minstd_rand& random) {
  static const Json extremes = Json::parse(R"([null, true, false, "", [], {}, 0, 1, 2, 3, 8, 9, -1, 0.5, 1e-300, 1e300,
      1024, 65536, 4194304, 2147483647, 4294967296, 9223372036854775807, -9223372036854775808, 18446744073709551615])");
  const Json other = random() % 2 == 0 ? extremes[random() % extremes.size()] : somewhere_in(donor, random);
  Json& place = random() % 8 == 0 ? json : somewhere_in(json, random);
  if (!place.is_structured() || place.empty() || (&place != &json && random() % 3 == 0)) {
    place = other;
  } else if (random() % 2 == 0) {
    place.erase(std::next(place.begin(), static_cast<Index>(random() % place.size())));
  } else if (place.is_array()) {
    place.push_back(other);
  } else if (const Json& source = other.is_object() ? other : donor; source.is_object() && !source.empty()) {
    const auto item = std::next(source.begin(), static_cast<Index>(random() % source.size()));
    place[item.key()] = item.value();
  }
}

}  // namespace heed::testing
