// MIOpen's convolutions, with each solution that it offers, and its softmax, against the CPU. MIOpen compiles its
// kernels as it runs.
#include <miopen/miopen.h>

#include "matrices.h"

miopenHandle_t handle;

// In the order NCHW.
struct Tensor {
  int channels, height, width;
  Matrices data;
  miopenTensorDescriptor_t description;

  Tensor(const Element &element, miopenDataType_t type, int images, int channels, int height, int width)
      : channels(channels), height(height), width(width), data(element, width, height, images * channels, 0, element.largest_input) {
    MUST(miopenCreateTensorDescriptor(&description));
    MUST(miopenSet4dTensorDescriptor(description, type, images, channels, height, width));
  }
  ~Tensor() { MUST(miopenDestroyTensorDescriptor(description)); }

  double at(int image, int channel, int y, int x) const {
    return y < 0 || y >= height || x < 0 || x >= width ? 0 : data.at(x, y, image * channels + channel).real();
  }
};

void convolution(const Element &element, miopenDataType_t type, int side) {
  const int images = 2, inputs = 8, outputs = 16, height = 9, width = 14, margin = side / 2;
  Tensor in(element, type, images, inputs, height, width), filter(element, type, outputs, inputs, side, side);
  Tensor out(element, type, images, outputs, height, width);
  std::vector<Number> expected;
  for (int plane = 0; plane < images * outputs; plane++)
    for (int pixel = 0; pixel < height * width; pixel++) {
      double sum = 0;
      for (int input = 0; input < inputs; input++)
        for (int y = 0; y < side; y++)
          for (int x = 0; x < side; x++)
            sum += filter.at(plane % outputs, input, y, x) * in.at(plane / outputs, input, pixel / width + y - margin, pixel % width + x - margin);
      expected.push_back(sum);
    }

  miopenConvolutionDescriptor_t description;
  MUST(miopenCreateConvolutionDescriptor(&description));
  MUST(miopenInitConvolutionDescriptor(description, miopenConvolution, margin, margin, 1, 1, 1, 1));
  std::vector<miopenConvSolution_t> solutions(4);
  size_t found;
  MUST(miopenConvolutionForwardGetSolution(handle, filter.description, in.description, description, out.description, solutions.size(), &found, solutions.data()));
  if (found == 0) count_case("there is no solution", "convolution", element.name, "side", side);
  solutions.resize(found);
  for (const auto &solution : solutions) {
    DeviceBytes workspace(solution.workspace_size);
    MUST(miopenConvolutionForwardImmediate(handle, filter.description, filter.data.get(), in.description, in.data.get(), description,
                                           out.description, out.data.get(), workspace.get(), solution.workspace_size, solution.solution_id));
    count_case(out.data.difference(expected), "convolution", element.name, "side", side, "solution", solution.solution_id);
    out.data.upload();
  }
  MUST(miopenDestroyConvolutionDescriptor(description));
}

void softmax() {
  const int images = 3, channels = 300;
  Tensor in(F32, miopenFloat, images, channels, 1, 1), out(F32, miopenFloat, images, channels, 1, 1);
  std::vector<Number> expected;
  for (int image = 0; image < images; image++) {
    double sum = 0;
    for (int channel = 0; channel < channels; channel++) sum += std::exp(in.at(image, channel, 0, 0));
    for (int channel = 0; channel < channels; channel++) expected.push_back(std::exp(in.at(image, channel, 0, 0)) / sum);
  }
  float one = 1, zero = 0;
  MUST(miopenSoftmaxForward(handle, &one, in.description, in.data.get(), &zero, out.description, out.data.get()));
  count_case(out.data.difference(expected, 1e-5), "softmax");
}

int main() {
  // Debian's MIOpen has no assembly kernels, but would offer the solutions that need them.
  setenv("MIOPEN_DEBUG_GCN_ASM_KERNELS", "0", 1);
  MUST(miopenCreate(&handle));
  for (int side : {1, 3}) {
    convolution(F32, miopenFloat, side);
    convolution(F16, miopenHalf, side);
    convolution(BF16, miopenBFloat16, side);
  }
  softmax();
  MUST(miopenDestroy(handle));
  return verdict("MIOpen");
}
