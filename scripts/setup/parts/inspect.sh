# shellcheck shell=bash
# Two generations of nvcc to build kernels with, and NVIDIA's own answers about them: cuobjdump,
# cuda_occupancy.h and CCCL's table of architectures. None of them needs a GPU.
debian_packages g++
python_wheels nvcc-13 nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.37 nvidia-cuda-crt==13.5.37 \
    nvidia-cuda-runtime==13.5.76 nvidia-cuda-cuobjdump==13.5.76 nvidia-cuda-cccl==13.3.5.0.6
export GPUBENCH_TEST_NVCC_13=$GPUBENCH_TOOLS/nvcc-13/nvidia/cu13

# NVIDIA's wheels for CUDA 12 hold ptxas but no nvcc.
nvcc_platform=linux-64
[[ $(uname -m) != aarch64 ]] || nvcc_platform=linux-aarch64
conda_packages nvcc-12 cuda-version=12.9 cuda-nvcc-tools "cuda-nvcc-dev_$nvcc_platform" cuda-cudart-dev \
    cuda-cudart-static
export GPUBENCH_TEST_NVCC_12=$GPUBENCH_TOOLS/nvcc-12

# A large library: this release has 13 architectures and 3,848 kernels.
python_wheels curand nvidia-curand-cu12==10.3.10.19
export GPUBENCH_TEST_CURAND=$GPUBENCH_TOOLS/curand/nvidia/curand/lib/libcurand.so.10
