//! The peers' own figures. Each library runs in a child process, so that its threads are gone
//! before anything else is timed.

use std::ffi::{CStr, c_char, c_void};
use std::process::{Command, Stdio};
use std::time::Instant;

use libloading::Library;

pub const SIZES: [usize; 2] = [1024, 2048];
const CHILD: &str = "GPUBENCH_PEER";
const ROW_MAJOR: i32 = 101;
const NOT_TRANSPOSED: i32 = 111;

/// The best of clpeak's vector widths, for each ceiling.
pub fn clpeak() -> [(&'static str, Option<f64>); 3] {
    [
        ("fp32", "--compute-sp"),
        ("fp64", "--compute-dp"),
        ("dram", "--global-bandwidth"),
    ]
    .map(|(name, flag)| {
        let output = Command::new("clpeak")
            .args(["--use-event-timer", flag])
            .output()
            .expect("clpeak is installed");
        let text = String::from_utf8_lossy(&output.stdout);
        let rows = text
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("float") || line.starts_with("double"));
        let rates = rows.filter_map(|line| line.split_once(':')?.1.trim().parse::<f64>().ok());
        (name, rates.reduce(f64::max).map(|giga| giga * 1e9))
    })
}

/// A library's FLOP/s, by routine and size.
pub fn in_child(peer: &str) -> Vec<(String, f64)> {
    let mut child = Command::new(std::env::current_exe().expect("a path"));
    // Set on some machines for old releases' sake, these hold OpenBLAS to slower kernels.
    child
        .env(CHILD, peer)
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE");
    let output = child
        .stderr(Stdio::inherit())
        .output()
        .expect("the benchmark can start itself");
    assert!(output.status.success(), "{peer} failed");
    let text = String::from_utf8_lossy(&output.stdout);
    let reading = |line: &str| {
        line.rsplit_once(' ')
            .and_then(|(name, rate)| Some((name.to_owned(), rate.parse().ok()?)))
    };
    text.lines().filter_map(reading).collect()
}

/// Measures a peer, if this process is the child for one.
pub fn as_child() -> bool {
    match std::env::var(CHILD).as_deref() {
        Ok("OpenBLAS") => openblas(),
        Ok(_) => clblast().expect("CLBlast runs"),
        Err(_) => return false,
    }
    true
}

/// Prints the median rate of `multiply`, after one call to warm up.
fn report(routine: &str, n: usize, mut multiply: impl FnMut()) {
    multiply();
    let (start, mut seconds) = (Instant::now(), Vec::new());
    while seconds.is_empty() || start.elapsed().as_secs_f64() < 0.7 {
        let call = Instant::now();
        multiply();
        seconds.push(call.elapsed().as_secs_f64());
    }
    seconds.sort_by(f64::total_cmp);
    println!(
        "{routine} {n} {}",
        2.0 * (n as f64).powi(3) / seconds[seconds.len() / 2]
    );
}

fn random<T: From<f32>>(n: usize) -> Vec<T> {
    (0..n * n)
        .map(|_| (2.0 * fastrand::f32() - 1.0).into())
        .collect()
}

/// `GPUBENCH_OPENBLAS` names another build, such as a newer one than the system's.
fn openblas() {
    type Gemm<T> = unsafe extern "C" fn(
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        T,
        *const T,
        i32,
        *const T,
        i32,
        T,
        *mut T,
        i32,
    );
    fn measure<T: From<f32>>(library: &Library, routine: &str) {
        // SAFETY: this is the signature of CBLAS's gemm.
        let gemm = unsafe { library.get::<Gemm<T>>(format!("cblas_{routine}")) }.expect("CBLAS");
        for size in SIZES {
            let (a, b, mut c, n) = (
                random::<T>(size),
                random::<T>(size),
                random::<T>(size),
                size as i32,
            );
            // SAFETY: each matrix has n x n elements.
            report(routine, size, || unsafe {
                gemm(
                    ROW_MAJOR,
                    NOT_TRANSPOSED,
                    NOT_TRANSPOSED,
                    n,
                    n,
                    n,
                    1.0.into(),
                    a.as_ptr(),
                    n,
                    b.as_ptr(),
                    n,
                    0.0.into(),
                    c.as_mut_ptr(),
                    n,
                );
            });
        }
    }
    let name = std::env::var("GPUBENCH_OPENBLAS").unwrap_or_else(|_| "libopenblas.so.0".to_owned());
    // SAFETY: OpenBLAS has no preconditions for loading, and returns a static string here.
    let library = unsafe {
        let library = Library::new(name).expect("OpenBLAS is installed");
        let config = library
            .get::<unsafe extern "C" fn() -> *const c_char>("openblas_get_config")
            .expect("OpenBLAS");
        eprintln!("({})", CStr::from_ptr(config()).to_string_lossy());
        library
    };
    measure::<f32>(&library, "sgemm");
    measure::<f64>(&library, "dgemm");
}

fn clblast() -> ocl::Result<()> {
    type Handle = *mut c_void;
    type Sgemm = unsafe extern "C" fn(
        i32,
        i32,
        i32,
        usize,
        usize,
        usize,
        f32,
        Handle,
        usize,
        usize,
        Handle,
        usize,
        usize,
        f32,
        Handle,
        usize,
        usize,
        *mut Handle,
        *mut Handle,
    ) -> i32;
    // SAFETY: CLBlast has no preconditions for loading, and this is the signature in clblast_c.h.
    let library = unsafe { Library::new("libclblast.so.1") }.expect("CLBlast is installed");
    let sgemm = unsafe { library.get::<Sgemm>("CLBlastSgemm") }.expect("CLBlast");
    let context = ocl::Context::builder().build()?;
    let queue = ocl::Queue::new(&context, context.devices()[0], None)?;
    for n in SIZES {
        let matrix = || {
            ocl::Buffer::builder()
                .queue(queue.clone())
                .len(n * n)
                .copy_host_slice(&random::<f32>(n))
                .build()
        };
        let matrices = [matrix()?, matrix()?, matrix()?];
        let [a, b, c] = matrices.each_ref().map(|matrix| matrix.as_core().as_ptr());
        report("sgemm", n, || {
            let (mut raw_queue, plain) = (queue.as_ptr(), NOT_TRANSPOSED);
            // SAFETY: the buffers and the queue are alive, and each buffer has n x n elements.
            let status = unsafe {
                sgemm(
                    ROW_MAJOR,
                    plain,
                    plain,
                    n,
                    n,
                    n,
                    1.0,
                    a,
                    0,
                    n,
                    b,
                    0,
                    n,
                    0.0,
                    c,
                    0,
                    n,
                    &mut raw_queue,
                    std::ptr::null_mut(),
                )
            };
            assert_eq!(status, 0);
            queue.finish().expect("the queue finishes");
        });
    }
    // CLBlast's cache of programs must not outlive the driver.
    std::mem::forget(library);
    Ok(())
}
