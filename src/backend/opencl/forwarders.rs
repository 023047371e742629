//! Definitions of the OpenCL functions that `ocl` links against, each of which calls the function
//! of the same name in the library found at run time. So the binary starts without OpenCL.

use std::sync::OnceLock;

use ocl::ffi::*;

use super::loader::library;

/// What a function returns when the library lacks it.
trait Failure {
    const VALUE: Self;
}

impl Failure for cl_int {
    const VALUE: Self = CL_INVALID_OPERATION;
}

impl Failure for *mut c_void {
    const VALUE: Self = std::ptr::null_mut();
}

macro_rules! forward {
    ($($name:ident($($type:ty),*) -> $output:ty;)*) => {
        $(forward!(@name $name $output [a b c d e f g h i j k l m n] [] $($type,)*);)*
    };
    // Gives each parameter the next of the spare names.
    (@name $name:ident $output:ty [$next:ident $($spare:ident)*] [$($named:tt)*] $type:ty, $($rest:ty,)*) => {
        forward!(@name $name $output [$($spare)*] [$($named)* $next: $type,] $($rest,)*);
    };
    (@name $name:ident $output:ty [$($spare:ident)*] [$($argument:ident: $type:ty,)*]) => {
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $type),*) -> $output {
            type Function = unsafe extern "system" fn($($type),*) -> $output;
            const _: Function = ocl::ffi::$name;
            static FUNCTION: OnceLock<Option<Function>> = OnceLock::new();
            // SAFETY: the constant above proves that this is the signature that `ocl` declares,
            // and the library is never unloaded.
            let find = || unsafe { Some(*library().ok()?.get::<Function>(stringify!($name)).ok()?) };
            match FUNCTION.get_or_init(find) {
                // SAFETY: the caller keeps the contract of the function that this stands for.
                Some(function) => unsafe { function($($argument),*) },
                None => Failure::VALUE,
            }
        }
    };
}

forward! {
    clGetPlatformIDs(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, *mut cl_device_id, *mut cl_uint) -> cl_int;
    clGetDeviceInfo(cl_device_id, cl_device_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clRetainDevice(cl_device_id) -> cl_int;
    clReleaseDevice(cl_device_id) -> cl_int;
    clCreateContext(*const cl_context_properties, cl_uint, *const cl_device_id, Option<extern "C" fn(*const c_char, *const c_void, size_t, *mut c_void)>, *mut c_void, *mut cl_int) -> cl_context;
    clCreateContextFromType(*const cl_context_properties, cl_device_type, Option<extern "C" fn(*const c_char, *const c_void, size_t, *mut c_void)>, *mut c_void, *mut cl_int) -> cl_context;
    clRetainContext(cl_context) -> cl_int;
    clReleaseContext(cl_context) -> cl_int;
    clGetContextInfo(cl_context, cl_context_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties, *mut cl_int) -> cl_command_queue;
    clRetainCommandQueue(cl_command_queue) -> cl_int;
    clReleaseCommandQueue(cl_command_queue) -> cl_int;
    clGetCommandQueueInfo(cl_command_queue, cl_command_queue_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clCreateBuffer(cl_context, cl_mem_flags, size_t, *mut c_void, *mut cl_int) -> cl_mem;
    clCreateSubBuffer(cl_mem, cl_mem_flags, cl_buffer_create_type, *const c_void, *mut cl_int) -> cl_mem;
    clCreateImage(cl_context, cl_mem_flags, *const cl_image_format, *const cl_image_desc, *mut c_void, *mut cl_int) -> cl_mem;
    clRetainMemObject(cl_mem) -> cl_int;
    clReleaseMemObject(cl_mem) -> cl_int;
    clGetSupportedImageFormats(cl_context, cl_mem_flags, cl_mem_object_type, cl_uint, *mut cl_image_format, *mut cl_uint) -> cl_int;
    clGetMemObjectInfo(cl_mem, cl_mem_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clGetImageInfo(cl_mem, cl_image_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clCreateSampler(cl_context, cl_bool, cl_addressing_mode, cl_filter_mode, *mut cl_int) -> cl_sampler;
    clGetExtensionFunctionAddressForPlatform(cl_platform_id, *const c_char) -> *mut c_void;
    clRetainSampler(cl_sampler) -> cl_int;
    clReleaseSampler(cl_sampler) -> cl_int;
    clGetSamplerInfo(cl_sampler, cl_sampler_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clCreateProgramWithSource(cl_context, cl_uint, *const *const c_char, *const size_t, *mut cl_int) -> cl_program;
    clCreateProgramWithBinary(cl_context, cl_uint, *const cl_device_id, *const size_t, *const *const c_uchar, *mut cl_int, *mut cl_int) -> cl_program;
    clRetainProgram(cl_program) -> cl_int;
    clReleaseProgram(cl_program) -> cl_int;
    clBuildProgram(cl_program, cl_uint, *const cl_device_id, *const c_char, Option<extern "C" fn(cl_program, *mut c_void)>, *mut c_void) -> cl_int;
    clCompileProgram(cl_program, cl_uint, *const cl_device_id, *const c_char, cl_uint, *const cl_program, *const *const c_char, Option<extern "C" fn(cl_program, *mut c_void)>, *mut c_void) -> cl_int;
    clLinkProgram(cl_context, cl_uint, *const cl_device_id, *const c_char, cl_uint, *const cl_program, Option<extern "C" fn(cl_program, *mut c_void)>, *mut c_void, *mut cl_int) -> cl_program;
    clGetProgramInfo(cl_program, cl_program_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clGetProgramBuildInfo(cl_program, cl_device_id, cl_program_build_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clCreateKernel(cl_program, *const c_char, *mut cl_int) -> cl_kernel;
    clRetainKernel(cl_kernel) -> cl_int;
    clReleaseKernel(cl_kernel) -> cl_int;
    clSetKernelArg(cl_kernel, cl_uint, size_t, *const c_void) -> cl_int;
    clGetKernelInfo(cl_kernel, cl_kernel_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clGetKernelArgInfo(cl_kernel, cl_uint, cl_kernel_arg_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clWaitForEvents(cl_uint, *const cl_event) -> cl_int;
    clGetEventInfo(cl_event, cl_event_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clCreateUserEvent(cl_context, *mut cl_int) -> cl_event;
    clRetainEvent(cl_event) -> cl_int;
    clReleaseEvent(cl_event) -> cl_int;
    clSetUserEventStatus(cl_event, cl_int) -> cl_int;
    clSetEventCallback(cl_event, cl_int, Option<extern "C" fn(cl_event, cl_int, *mut c_void)>, *mut c_void) -> cl_int;
    clGetEventProfilingInfo(cl_event, cl_profiling_info, size_t, *mut c_void, *mut size_t) -> cl_int;
    clFlush(cl_command_queue) -> cl_int;
    clFinish(cl_command_queue) -> cl_int;
    clEnqueueReadBuffer(cl_command_queue, cl_mem, cl_bool, size_t, size_t, *mut c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueReadBufferRect(cl_command_queue, cl_mem, cl_bool, *const size_t, *const size_t, *const size_t, size_t, size_t, size_t, size_t, *mut c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_bool, size_t, size_t, *const c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueWriteBufferRect(cl_command_queue, cl_mem, cl_bool, *const size_t, *const size_t, *const size_t, size_t, size_t, size_t, size_t, *const c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueFillBuffer(cl_command_queue, cl_mem, *const c_void, size_t, size_t, size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyBuffer(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyBufferRect(cl_command_queue, cl_mem, cl_mem, *const size_t, *const size_t, *const size_t, size_t, size_t, size_t, size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueReadImage(cl_command_queue, cl_mem, cl_bool, *const size_t, *const size_t, size_t, size_t, *mut c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueWriteImage(cl_command_queue, cl_mem, cl_bool, *const size_t, *const size_t, size_t, size_t, *const c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueFillImage(cl_command_queue, cl_mem, *const c_void, *const size_t, *const size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyImage(cl_command_queue, cl_mem, cl_mem, *const size_t, *const size_t, *const size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyImageToBuffer(cl_command_queue, cl_mem, cl_mem, *const size_t, *const size_t, size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyBufferToImage(cl_command_queue, cl_mem, cl_mem, size_t, *const size_t, *const size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueMapBuffer(cl_command_queue, cl_mem, cl_bool, cl_map_flags, size_t, size_t, cl_uint, *const cl_event, *mut cl_event, *mut cl_int) -> *mut c_void;
    clEnqueueMapImage(cl_command_queue, cl_mem, cl_bool, cl_map_flags, *const size_t, *const size_t, *mut size_t, *mut size_t, cl_uint, *const cl_event, *mut cl_event, *mut cl_int) -> *mut c_void;
    clEnqueueUnmapMemObject(cl_command_queue, cl_mem, *mut c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueMigrateMemObjects(cl_command_queue, cl_uint, *const cl_mem, cl_mem_migration_flags, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, *const size_t, *const size_t, *const size_t, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueTask(cl_command_queue, cl_kernel, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueBarrierWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clCreateFromGLBuffer(cl_context, cl_mem_flags, cl_GLuint, *mut cl_int) -> cl_mem;
    clCreateFromGLTexture(cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint, *mut cl_int) -> cl_mem;
    clCreateFromGLRenderbuffer(cl_context, cl_mem_flags, cl_GLuint, *mut cl_int) -> cl_mem;
    clEnqueueAcquireGLObjects(cl_command_queue, cl_uint, *const cl_mem, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueReleaseGLObjects(cl_command_queue, cl_uint, *const cl_mem, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clCreateFromGLTexture2D(cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint, *mut cl_int) -> cl_mem;
    clCreateFromGLTexture3D(cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint, *mut cl_int) -> cl_mem;
}
