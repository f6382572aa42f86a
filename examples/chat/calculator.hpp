#pragma once

// Exact arithmetic on fractions of any size.

#include <gmpxx.h>

#include "tool.hpp"

namespace chat {

class Calculator {
 public:
  static constexpr std::size_t most_bits = 4096;
  static constexpr int most_depth = 64;

  /// Decimal numbers with + - * / ^ and parentheses. Exponents are whole.
  static mpq_class evaluate(std::string_view expression) {
    Calculator reader(expression);
    mpq_class value = reader.sum(0);
    reader.expect(reader.rest_.empty(), "an operator");
    return value;
  }

  /// The decimal if it ends, and otherwise the fraction with its first digits.
  static std::string written(const mpq_class& value) {
    mpz_class rest = value.get_den();
    const auto remove = [&](int factor) {
      return mpz_remove(rest.get_mpz_t(), rest.get_mpz_t(), mpz_class(factor).get_mpz_t());
    };
    const std::size_t twos = remove(2), fives = remove(5);
    if (rest == 1) return decimal(value, std::max(twos, fives));
    const mpz_class inverse = value.get_den() / abs(value.get_num());
    return value.get_str() + " = " + decimal(value, 9 + inverse.get_str().size()) + "...";
  }

 private:
  explicit Calculator(std::string_view expression) : rest_(expression) {}

  static mpz_class raised(const mpz_class& base, std::size_t exponent) {
    mpz_class result;
    mpz_pow_ui(result.get_mpz_t(), base.get_mpz_t(), exponent);
    return result;
  }

  /// It is cut, not rounded.
  static std::string decimal(const mpq_class& value, std::size_t places) {
    std::string digits = mpz_class(abs(value.get_num()) * raised(10, places) / value.get_den()).get_str();
    if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
    if (places > 0) digits.insert(digits.size() - places, ".");
    return value < 0 ? '-' + digits : digits;
  }

  static mpq_class bounded(mpq_class value) {
    const std::size_t bits =
        std::max(mpz_sizeinbase(value.get_num_mpz_t(), 2), mpz_sizeinbase(value.get_den_mpz_t(), 2));
    heed::require(bits <= most_bits, "calculator: a number must have at most ", most_bits, " bits, got ", bits);
    return value;
  }

  static mpq_class divided(const mpq_class& dividend, const mpq_class& divisor) {
    heed::require(divisor != 0, "calculator: a divisor must not be 0");
    return bounded(dividend / divisor);
  }

  void expect(bool found, const char* what) const {
    heed::require(found, "calculator: expected ", what, ", got \"", rest_.substr(0, 20), '"');
  }

  bool take(char symbol) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const bool found = rest_.starts_with(symbol);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string take_digits() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    expect(!digits.empty(), "a number");
    rest_.remove_prefix(digits.size());
    return std::string(digits);
  }

  mpq_class sum(int depth) {
    for (mpq_class value = product(depth);;) {
      const bool adds = take('+');
      if (!adds && !take('-')) return value;
      value = bounded(value + product(depth) * (adds ? 1 : -1));
    }
  }

  mpq_class product(int depth) {
    for (mpq_class value = power(depth);;) {
      const bool multiplies = take('*');
      if (!multiplies && !take('/')) return value;
      value = multiplies ? bounded(value * power(depth)) : divided(value, power(depth));
    }
  }

  /// -2^2 is -4, and 2^3^2 is 512.
  mpq_class power(int depth) {
    heed::require(depth <= most_depth, "calculator: an expression must nest at most ", most_depth, " deep");
    if (take('-')) return -power(depth + 1);
    mpq_class base = operand(depth);
    if (!take('^')) return base;
    const mpq_class exponent = power(depth + 1);
    heed::require(exponent.get_den() == 1 && abs(exponent) <= most_bits, "calculator: an exponent must be a whole ",
                  "number of at most ", most_bits, ", got ", exponent.get_str());
    const std::size_t count = exponent.get_num().get_ui();  // Without its sign.
    const mpq_class result = bounded({raised(base.get_num(), count), raised(base.get_den(), count)});
    return exponent < 0 ? divided(1, result) : result;
  }

  mpq_class operand(int depth) {
    if (take('(')) {
      mpq_class value = sum(depth + 1);
      expect(take(')'), "a closing parenthesis");
      return value;
    }
    const std::string whole = take_digits();
    const std::string fraction = rest_.starts_with('.') && take('.') ? take_digits() : "";
    return divided(mpz_class(whole + fraction, 10), raised(10, fraction.size()));
  }

  std::string_view rest_;
};

/// Its schema allows only well-formed expressions, with parentheses up to three deep.
inline Tool calculator_tool() {
  const std::string number = R"(\d+(\.\d+)?)";
  std::string expression;
  for (int depth = 0; depth <= 3; ++depth) {
    const std::string operand = depth == 0 ? "-?" + number : heed::to_text("-?(", number, "|\\(", expression, "\\))");
    expression = heed::to_text(operand, "( ?[-+*/^] ?", operand, ")*");
  }
  const heed::Json argument = {{"type", "string"}, {"pattern", '^' + expression + '$'}};
  return {.name = "calculator",
          .description = "Works out arithmetic.",
          .schema = {{"type", "object"}, {"properties", {{"expression", argument}}}, {"required", {"expression"}}},
          .call =
              [](const heed::Json& arguments) {
                const std::string text = arguments.at("expression");
                if (text.find_first_of("+-*/^", 1) == std::string::npos) return std::string();  // A number alone.
                return text + " = " + Calculator::written(Calculator::evaluate(text));
              },
          .examples = {{"What is 12.5 * 4 + 3?", R"({"expression": "12.5 * 4 + 3"})"},
                       {"Divide 81 by 9.", R"({"expression": "81 / 9"})"},
                       {"What is (70 - 6) / 2?", R"({"expression": "(70 - 6) / 2"})"}},
          .cue_characters = "0123456789",
          .needs_consent = false,
          .is_reply = true};
}

}  // namespace chat
