# shellcheck shell=bash
# Two generations of nvcc to build kernels with, and NVIDIA's own answers about them: cuobjdump and
# cuda_occupancy.h. cuRAND stands for a large library. None of them needs a GPU.
debian_packages g++
python_wheels nvcc13 nvidia-cuda-nvcc==13.5.37 nvidia-nvvm==13.5.37 nvidia-cuda-crt==13.5.37 \
    nvidia-cuda-runtime==13.5.76 nvidia-cuda-cuobjdump==13.5.76 nvidia-curand==10.4.5.76
# NVIDIA's wheels for CUDA 12 hold ptxas but no nvcc.
conda_packages nvcc12 cuda-version=12.9 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-cudart-dev
export GPUBENCH_TEST_CUDA13=$GPUBENCH_TOOLS/nvcc13/nvidia/cu13
export GPUBENCH_TEST_CUDA12=$GPUBENCH_TOOLS/nvcc12
