// IExprBuilder. An expression is a function of the shapes that the inputs have at run time.
#pragma once

#include "protocol.h"

#include <deque>
#include <functional>
#include <limits>

namespace host {

using Shapes = std::vector<Dims>;
// It has 32 bits before TensorRT 10.
using Length = decltype(+Dims{}.d[0]);

class Expression final : public IDimensionExpr, private apiv::VDimensionExpr {
public:
    Expression(bool isConstant, std::function<int64_t(Shapes const&)> evaluate)
        : mIsConstant(isConstant), mEvaluate(std::move(evaluate)) {
        mImpl = this;
    }

    static Expression const& of(IDimensionExpr const* expression) {
        require(expression, "an expression");
        return static_cast<Expression const&>(*expression);
    }

    int64_t evaluate(Shapes const& inputs) const { return mEvaluate(inputs); }

    bool isConstant() const override { return mIsConstant; }
    Length getConstantValue() const override {
        return mIsConstant ? evaluate({}) : std::numeric_limits<Length>::min();
    }
#if NV_TENSORRT_MAJOR >= 10
    bool isSizeTensor() const override { return false; }
#endif

private:
    bool mIsConstant;
    std::function<int64_t(Shapes const&)> mEvaluate;
};

class ExpressionBuilder final : public IExprBuilder, private apiv::VExprBuilder {
public:
    ExpressionBuilder() { mImpl = this; }

    // The shape of the input at `position`.
    DimsExprs input(size_t position, Dims const& declared) {
        DimsExprs shape{declared.nbDims, {}};
        for (int32_t axis = 0; axis < declared.nbDims; ++axis) {
            auto const given = [=](Shapes const& inputs) { return inputs.at(position).d[axis]; };
            auto const length = declared.d[axis];
            shape.d[axis] =
                length < 0 ? &mExpressions.emplace_back(false, given) : constant(length);
        }
        return shape;
    }

    IDimensionExpr const* constant(Length value) override {
        return &mExpressions.emplace_back(true, [=](Shapes const&) { return value; });
    }

    IDimensionExpr const* operation(DimensionOperation op, IDimensionExpr const& first,
                                    IDimensionExpr const& second) override {
        auto const evaluate = [op, &first, &second](Shapes const& inputs) {
            return apply(op, Expression::of(&first).evaluate(inputs),
                         Expression::of(&second).evaluate(inputs));
        };
        return &mExpressions.emplace_back(first.isConstant() && second.isConstant(), evaluate);
    }

#if NV_TENSORRT_MAJOR >= 10
    // The host offers no data-dependent shapes.
    IDimensionExpr const* declareSizeTensor(int32_t, IDimensionExpr const&,
                                            IDimensionExpr const&) override {
        return nullptr;
    }
#endif

private:
    static int64_t floorDivide(int64_t a, int64_t b) {
        require(b != 0, "dividing a length");
        return a / b - (a % b != 0 && (a < 0) != (b < 0));
    }

    static int64_t apply(DimensionOperation op, int64_t a, int64_t b) {
        switch (op) {
        case DimensionOperation::kSUM:
            return a + b;
        case DimensionOperation::kSUB:
            return a - b;
        case DimensionOperation::kPROD:
            return a * b;
        case DimensionOperation::kMAX:
            return std::max(a, b);
        case DimensionOperation::kMIN:
            return std::min(a, b);
        case DimensionOperation::kEQUAL:
            return a == b;
        case DimensionOperation::kLESS:
            return a < b;
        case DimensionOperation::kFLOOR_DIV:
            return floorDivide(a, b);
        case DimensionOperation::kCEIL_DIV:
            return -floorDivide(-a, b);
        }
        throw std::runtime_error("an operation on lengths");
    }

    std::deque<Expression> mExpressions;
};

// The shape for these inputs or, without any, with -1 for the lengths that depend on them.
inline Dims evaluate(DimsExprs const& shape, Shapes const* inputs) {
    Dims dims{shape.nbDims, {}};
    for (int32_t axis = 0; axis < shape.nbDims; ++axis) {
        auto const& length = Expression::of(shape.d[axis]);
        dims.d[axis] = inputs                ? length.evaluate(*inputs)
                       : length.isConstant() ? length.getConstantValue()
                                             : -1;
    }
    return dims;
}

} // namespace host
