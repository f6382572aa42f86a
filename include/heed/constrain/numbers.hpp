#pragma once

// The decimal numbers within bounds, as JSON writes them.

#include <cmath>
#include <string>

#include "heed/constrain/rules.hpp"

namespace heed::detail::grammar {

/// Both ends are included.
struct NumberRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Numbers have no exponent and at most 15 digits, so that a double tells them all apart.
class NumberRules {
 public:
  explicit NumberRules(Rules& rules) : rules_(rules) {}

  RuleId within(NumberRange range, bool whole) {
    std::vector<RuleId> positive, negative;
    for (Index decimals = 0; decimals < (whole ? 1 : most_digits); ++decimals) {
      const Index low = first_reaching(range.low, decimals), high = -first_reaching(-range.high, decimals);
      positive.push_back(magnitudes(std::max<Index>(low, 0), high, decimals));
      negative.push_back(magnitudes(std::max<Index>(-high, 1), -low, decimals));
    }
    return rules_.choice({rules_.choice(positive), rules_.pair(rules_.literal("-"), rules_.choice(negative))});
  }

 private:
  static constexpr Index most_digits = 15;

  static Index ten_to(Index power) { return power == 0 ? 1 : 10 * ten_to(power - 1); }

  /// The least count of the last decimal place that a reader takes for `bound` or more. Both numbers of the division
  /// are exact, so it rounds as reading the decimal does.
  static Index first_reaching(double bound, Index decimals) {
    const auto unit = static_cast<double>(ten_to(decimals));
    Index low = 1 - ten_to(most_digits), high = ten_to(most_digits);
    while (low < high) {
      const Index middle = low + (high - low) / 2;
      if (static_cast<double>(middle) / unit >= bound) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  /// `low` and `high` count the last decimal place.
  RuleId magnitudes(Index low, Index high, Index decimals) {
    const auto [place, is_new] = known_.try_emplace({low, high, decimals});
    if (!is_new) return place->second;
    std::vector<RuleId> lengths;
    for (Index digits = decimals + 1; digits <= most_digits; ++digits) {
      const auto written = [&](Index count) {
        std::string text = std::to_string(ten_to(digits) + count).substr(1);
        return decimals == 0 ? text : text.insert(to_size(digits - decimals), ".");
      };
      const Index first = std::max(low, digits == decimals + 1 ? 0 : ten_to(digits - 1));
      const Index last = std::min(high, ten_to(digits) - 1);
      if (first <= last)
        lengths.push_back(rules_.between(written(first), written(last), written(0), written(ten_to(digits) - 1)));
    }
    return place->second = rules_.choice(lengths);
  }

  Rules& rules_;
  std::map<std::array<Index, 3>, RuleId> known_;
};

}  // namespace heed::detail::grammar
