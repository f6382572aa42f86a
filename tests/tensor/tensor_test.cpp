#include "heed/tensor/eigen.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("tensors are made from literals, ranges and vectors") {
  CHECK(tensor({{1, 2, 3}, {4, 5, 6.5}}).at({1, -1}) == 6.5);
  CHECK(tensor<Index>({{1}, {2}}).shape() == Shape{2, 1});
  CHECK(tensor<bool>({true, false}).to_vector() == std::vector{true, false});
  CHECK(arange(5, -1, -2).to_vector() == std::vector<Index>{5, 3, 1});
  CHECK(arange(3, 1).numel() == 0);
  CHECK(equal(linspace(0, 1, 5), tensor({0, 0.25, 0.5, 0.75, 1})));
  CHECK(equal(eye(2), tensor({{1, 0}, {0, 1}})));
  CHECK(full<double>({}, 2.5).item() == 2.5);
  CHECK_ERROR("rows must be equally long, got 2 and 1", tensor({{1, 2}, {3}}));
  CHECK_ERROR("shape [2, 2] does not hold 3 values", tensor(std::vector{1.0, 2.0, 3.0}, {2, 2}));
  CHECK_ERROR("used before it was given a value", Tensor<float>().shape());
}

TEST_CASE("tensors print aligned, and large ones only their corners") {
  CHECK(to_text(tensor({{1, -2.5}, {30, 4}}).requires_grad_()) ==
        "tensor([[   1, -2.5],\n        [  30,    4]], requires_grad=true)");
  CHECK(to_text(arange(2000)) == "tensor([   0,    1,    2, ..., 1997, 1998, 1999])");
  CHECK(to_text(tensor<bool>({true, false})) == "tensor([ true, false])");
  CHECK(to_text(ones({})) == "tensor(1)");
  CHECK(to_text(ones({0, 3})) == "tensor([], shape=[0, 3])");
}

TEST_CASE("views share memory and copies do not") {
  Tensor<Index> x = arange(24).reshape({2, 3, -1});
  const Tensor<Index> copy = x.clone();
  x.transpose(0, 2).slice(0, 1, 4, 2)[1].fill_(-1);
  CHECK(equal(x, where(arange(4) == 3, -1, copy)));
  CHECK(x.slice(2, 0, 2).reshape({6, 2}).data() == x.data());
  CHECK(x.transpose(0, 1).reshape({3, 2, 2, 2}).data() == x.data());
  CHECK(x.transpose(0, 1).flatten().data() != x.data());
  CHECK(x.split(2, 1).size() == 2);
  CHECK(x.slice(1, 5, 9).shape() == Shape{2, 0, 4});
  static_assert(!std::is_assignable_v<Tensor<Index>, Tensor<Index>>, "x[0] = y would do nothing");
}

TEST_CASE("reshaping any view keeps the order of its elements") {
  const Tensor<Index> base = arange(96).reshape({4, 1, 4, 6});
  for (Index round = 0; round < 200; ++round) {
    const RandomKey random = RandomKey{}.split(round);
    const std::vector<Index> order = random.permutation(4);
    const Tensor<Index> view = base.slice(3, 0, 6, 1 + round % 3)
                                   .expand({-1, 1 + round % 2, -1, -1})
                                   .permute({order[0], order[1], order[2], order[3]});
    const Index first = Index{1} << random.below(3, 10);
    const Index second = Index{1} << random.below(3, 11);
    REQUIRE(view.reshape(round % 5 < 2 ? Shape{first, -1, second} : Shape{-1, 1, first, second}).to_vector() ==
            view.to_vector());
  }
}

TEST_CASE("changes in place are safe where source and target overlap") {
  Tensor<float> x = arange<float>(4).reshape({2, 2});
  x += x.transpose(0, 1);
  CHECK(equal(x, tensor({{0, 3}, {3, 6}})));
  Tensor<float> row = arange<float>(100);
  row.slice(0, 1).copy_(row.slice(0, 0, -1));
  CHECK(equal(row, maximum(arange<float>(100) - 1, 0)));
  x[0] -= 1;
  x *= tensor({2, 4});
  x /= 2;
  CHECK(equal(x, tensor({{-1, 4}, {3, 12}})));
  CHECK_ERROR("share memory", ones({1}).expand({3}).fill_(2));
  CHECK_ERROR("must broadcast to [2], got [2, 2]", x[0] += x);
}

TEST_CASE("comparisons, conversions and integer arithmetic") {
  const Tensor<Index> x = tensor<Index>({1, 2, 3});
  CHECK(equal(x * 2 - 1, tensor<Index>({1, 3, 5})));
  CHECK(equal((x > 1) & !(3 <= x), x == 2));
  CHECK(equal((x < 2) | (x >= 3), x != 2));
  CHECK(sum(x > 1).item() == 2);
  CHECK(equal(tensor({-1.7, 2.9}).to<Index>(), tensor<Index>({-1, 2})));
  CHECK_ERROR("must fit the integer type, got nan", tensor({NAN}).to<Index>());
  CHECK(argmax(tensor({1, NAN, 5})).item() == 1);
  CHECK(argmin(tensor({{3, 1, 1}, {0, 2, 0}}), 1).to_vector() == std::vector<Index>{1, 0});
  CHECK(std::isnan(amax(tensor({1, NAN, 5})).item()));
  CHECK_FALSE(allclose(tensor({1}), tensor({INFINITY})));
}

TEST_CASE("errors name the op, the rule and the value") {
  const Tensor<float> x = zeros({2, 3});
  CHECK_ERROR("matmul: inner sizes must agree, got [2, 3] and [4, 5]", matmul(x, zeros({4, 5})));
  CHECK_ERROR("add: shapes must broadcast, got [2, 3] and [2]", x + zeros({2}));
  CHECK_ERROR("reshape: the number of elements must stay, got [4, -1] for shape [2, 3]", x.reshape({4, -1}));
  CHECK_ERROR("sum: dimension 2 is out of range for shape [2, 3]", sum(x, 2));
  CHECK_ERROR("a dimension may be named once", sum(x, {1, -1}));
  CHECK_ERROR("permute: the order must name each dimension", x.permute({0, 0}));
  CHECK_ERROR("select: position 2 is out of range", x[2]);
  CHECK_ERROR("at: index [0, 3] is out of range", x.at({0, 3}));
  CHECK_ERROR("item: the tensor must have one element", x.item());
  CHECK_ERROR("cat: shapes may differ only in dimension 0", cat({x, zeros({2, 2})}));
  CHECK_ERROR("embedding: index 2 is out of range for size 2", embedding(arange(3), x));
  CHECK_ERROR("gather: index -1 is out of range for size 3", gather(x, 1, tensor<Index>({{-1}})));
  CHECK_ERROR("amax: there is no element to choose", amax(zeros({0})));
  CHECK_ERROR("topk: cannot choose 4", topk(x, 4));
  CHECK_ERROR("must have a term for each of 1 operands", einsum("ij,jk", x));
  CHECK_ERROR("does not fit an operand of 2 dimensions", einsum("ijk", x));
  CHECK_ERROR("got 'k'", einsum("ij->k", x));
  CHECK_ERROR("got '1'", einsum("i1", x));
  CHECK_ERROR("the dimensions of 'i' must agree", einsum("ii", x));
}

TEST_CASE("Eigen matrices and spans are viewed, not copied") {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Zero(3, 4);
  from_eigen(matrix.block(1, 1, 2, 3)).copy_(tensor({{1, 2, 3}, {4, 5, 6}}));
  CHECK(matrix(2, 1) == 4);
  CHECK(matrix(1, 3) == 3);
  CHECK_ERROR("constant memory", from_eigen(std::as_const(matrix)).fill_(0));

  Tensor<float> x = arange<float>(6).reshape({2, 3}).transpose(0, 1);
  CHECK(as_eigen(x).data() == x.data());
  CHECK(as_eigen(x)(2, 1) == 5);
  as_mutable_eigen(x).row(0).setConstant(9);
  CHECK(equal(x[0], tensor({9, 9})));
  CHECK_ERROR("span: the tensor must be contiguous", x.span());

  std::vector<double> values{1, 2, 3, 4};
  Tensor<double> view = from_span(std::span(values), {2, 2});
  view *= 2;
  CHECK(values[3] == 8);
  CHECK(view.span().data() == values.data());
}

TEST_CASE("ranges may have fractions, and a permutation has each number once") {
  CHECK_CLOSE(arange<float>(0, 1, 0.3), tensor({0, 0.3, 0.6, 0.9}), 1e-7);
  CHECK_CLOSE(arange<float>(2.5), tensor({0, 1, 2}), 0);
  CHECK_ERROR("arange: a tensor has at most 2^56 elements", arange<float>(0, 1, 1e-30));
  const Tensor<Index> order = randperm(100);
  CHECK(!equal(order, arange(100)));
  CHECK(equal(topk(order, 100).values, flip(arange(100), 0)));
  CHECK(equal(where(order < 0, 1, 0.5), full({100}, 0.5)));
}

TEST_CASE("windows are views, and those that overlap cannot change in place") {
  const Tensor<Index> x = arange(6);
  CHECK_ERROR("+=: the elements of an expanded or unfolded tensor share memory", x.unfold(0, 3, 2) += 1);
  x.unfold(0, 2, 3) *= 0;
  CHECK(x.to_vector() == std::vector<Index>{0, 0, 2, 0, 0, 5});
  CHECK_ERROR("unfold: the size must be from 1 to 6 and the step positive, got 7 and 1", x.unfold(0, 7, 1));
}

TEST_CASE("integers refuse to divide where the machine would trap") {
  const Tensor<Index> least = full<Index>({1}, INT64_MIN);
  CHECK_ERROR("%: cannot divide 0 by 0", arange(2) % 0);
  CHECK_ERROR("floor_divide: cannot divide", floor_divide(least, -1));
  CHECK((least % -1).item() == 0);
  CHECK_ERROR("one_hot: index 2 is out of range for size 2", one_hot(arange(3), 2));
}

TEST_CASE("ops give the same values on a transposed tensor as on its copy") {
  const Tensor<float> x = randn({3, 9, 4, 11}).permute({2, 0, 3, 1});
  const Tensor<float> copy = x.clone();
  const Tensor<float> row = randn({11, 1});
  CHECK(equal(x * row + x, copy * row + copy));
  CHECK(equal(row - x, row - copy));
  CHECK(equal(x * copy, copy * copy));
  CHECK((x > 0).to_vector() == (copy > 0).to_vector());
  CHECK_CLOSE(sum(x, {1, 3}), sum(copy, {1, 3}), 1e-5);
  CHECK_CLOSE(softmax(x, 1), softmax(copy.transpose(1, 3)).transpose(1, 3), 1e-6);
}
