//! Finding and starting the JVM, and all use of JNI.
//!
//! Everything here runs on a thread's own stack, without the runtime's lock, and touches no Ruby object.

use crate::channel::Channel;
use crate::protocol::{DISMISSED, DONE, RUN_JOB};
use jacinth_runtime::{Host, Port, Runtime, Vm};
use jni::sys::{self, JNIEnv, JavaVM, jclass, jint, jlong, jobject};
use std::ffi::{CStr, CString, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

static LOADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/Loader.class"));
static ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/archive"));

/// A process gets one JVM, once: its address, or why there is none.
static JVM: OnceLock<Result<usize, String>> = OnceLock::new();

/// Calls a function of JNI 1.2 or before.
macro_rules! jni {
    ($table:expr, $function:ident $(, $argument:expr)*) => {
        ((**$table).v1_2.$function)($table $(, $argument)*)
    };
}

fn library_under(home: &Path) -> PathBuf {
    home.join("lib/server").join(libloading::library_filename("jvm"))
}

/// The home of the JDK that `JAVA_HOME` names, or else of the `java` on the path.
fn find_home() -> Result<PathBuf, String> {
    let named = std::env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter_map(|directory| directory.join("java").canonicalize().ok());
    let homes = named.clone().into_iter().chain(on_path.filter_map(|java| Some(java.parent()?.parent()?.into())));
    let mut tried = Vec::new();
    for home in homes {
        if library_under(&home).is_file() {
            return Ok(home);
        }
        tried.push(format!("{} does not exist", library_under(&home).display()));
    }
    if tried.len() == usize::from(named.is_some()) {
        tried.push(format!("there is no java on the PATH ({})", path.display()));
    }
    if named.is_none() {
        tried.insert(0, "JAVA_HOME is not set".into());
    }
    Err(format!("cannot find a JVM: {}. Install a JDK, 17 or newer, and set JAVA_HOME to it", tried.join("; ")))
}

fn major_version(home: &Path) -> Option<u32> {
    let release = std::fs::read_to_string(home.join("release")).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    version.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// The home of the JVM that would be started, and its major version if it states one.
pub fn find_jvm() -> Result<(PathBuf, Option<u32>), String> {
    let home = find_home()?;
    let version = major_version(&home);
    if version.is_some_and(|version| version < 17) {
        return Err(format!("the JDK in {} is too old; set JAVA_HOME to one of version 17 or newer", home.display()));
    }
    Ok((home, version))
}

/// A class path with `directory/*` expanded as the `java` launcher does.
fn class_path(list: &std::ffi::OsStr) -> String {
    let expand = |entry: PathBuf| {
        let Some(directory) = entry.parent().filter(|_| entry.ends_with("*")) else { return vec![entry] };
        let files = std::fs::read_dir(Path::new(".").join(directory)).into_iter().flatten().flatten();
        let mut jars: Vec<_> = files.map(|file| file.path()).collect();
        jars.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar")));
        jars.sort();
        jars
    };
    let entries: Vec<_> = std::env::split_paths(list).flat_map(expand).collect();
    entries.iter().map(|entry| entry.to_string_lossy()).collect::<Vec<_>>().join(":")
}

/// All that a JVM of this version is started with.
pub fn options_for(version: Option<u32>, given: &[String]) -> Vec<String> {
    // Signals belong to Ruby's `trap`, and the process ends without giving the JVM a chance to remove its counters'
    // file.
    let mut options = vec!["-Xrs".into(), "-XX:-UsePerfData".into()];
    // By default Java's heap starts at a 64th of the machine's memory, all of which short-lived garbage then touches.
    options.push("-XX:InitialRAMPercentage=0.25".into());
    if version.is_some_and(|version| version >= 24) {
        options.push("--enable-native-access=ALL-UNNAMED".into());
    }
    let (mut path, mut given) = (class_path(&std::env::var_os("CLASSPATH").unwrap_or_default()), given.iter());
    while let Some(option) = given.next() {
        match option.as_str() {
            "-cp" | "-classpath" | "--class-path" => {
                path = class_path(given.next().map_or("", String::as_str).as_ref())
            }
            _ => options.push(option.clone()),
        }
    }
    options.insert(0, format!("-Djava.class.path={path}"));
    options
}

fn create(given: &[String]) -> Result<usize, String> {
    type Create = unsafe extern "system" fn(*mut *mut JavaVM, *mut *mut JNIEnv, *mut sys::JavaVMInitArgs) -> jint;
    let (home, version) = find_jvm()?;
    let texts = options_for(version, given).into_iter().map(CString::new).collect::<Result<Vec<_>, _>>();
    let texts = texts.map_err(|error| error.to_string())?;
    let option = |text: &CString| sys::JavaVMOption { optionString: text.as_ptr().cast_mut(), extraInfo: null_mut() };
    let mut options: Vec<_> = texts.iter().map(option).collect();
    let mut arguments = sys::JavaVMInitArgs {
        version: sys::JNI_VERSION_10,
        nOptions: options.len() as jint,
        options: options.as_mut_ptr(),
        ignoreUnrecognized: false,
    };
    let failed = |error| format!("cannot load {}: {error}", library_under(&home).display());
    let (mut jvm, mut env) = (null_mut(), null_mut());
    // SAFETY: the library is a JVM, whose entry point has this signature, and it is never unloaded.
    let status = unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(library_under(&home)).map_err(failed)?));
        library.get::<Create>("JNI_CreateJavaVM").map_err(failed)?(&mut jvm, &mut env, &mut arguments)
    };
    match status {
        sys::JNI_OK => Ok(jvm as usize),
        _ => {
            Err(format!("the JVM in {} did not start with the options {given:?} (JNI error {status})", home.display()))
        }
    }
}

/// One runtime's copy of the bridge's classes: a global reference to its `Channel`.
#[derive(Default)]
pub struct JavaHalf(OnceLock<Result<usize, String>>);

impl JavaHalf {
    pub fn is_loaded(&self) -> bool {
        self.0.get().is_some_and(Result::is_ok)
    }

    /// Joins this thread to the JVM, starting it if need be, and serves `vm` until its Ruby side has ended.
    ///
    /// # Safety
    /// The caller is a job started by [`Vm::start_serving`] on the context at `vm`, which has a [`Channel`].
    pub unsafe fn serve(&self, options: &[String], runtime: usize, vm: usize) -> Result<(), String> {
        let jvm = JVM.get_or_init(|| create(options)).clone()? as *mut JavaVM;
        let mut env: *mut JNIEnv = null_mut();
        // SAFETY: the JVM is running, `env` is this thread's, and the method takes two longs.
        unsafe {
            if ((**jvm).v1_4.AttachCurrentThreadAsDaemon)(jvm, (&raw mut env).cast(), null_mut()) != sys::JNI_OK {
                return Err("cannot attach this thread to the JVM".into());
            }
            let served = self.0.get_or_init(|| define_classes(env, null_mut())).clone().and_then(|channel| {
                let attach = jni!(env, GetStaticMethodID, channel as jclass, c"attach".as_ptr(), c"(JJ)V".as_ptr());
                check(env)?;
                let arguments = [runtime, vm].map(|address| sys::jvalue { j: address as jlong });
                jni!(env, CallStaticVoidMethodA, channel as jclass, attach, arguments.as_ptr());
                check(env)
            });
            jni!(jvm, DetachCurrentThread);
            served
        }
    }
}

/// A runtime that its Java host has closed. Java may still hold its stand-ins, which refuse calls.
pub struct Retired {
    _runtime: Arc<Runtime>,
    guests: Vec<jlong>,
}

impl Retired {
    /// # Safety
    /// None of the runtime's Java classes can run any more.
    pub unsafe fn free(self) {
        // SAFETY: each is a host from `admit`, which Java has given up and which waits for a callback.
        self.guests
            .iter()
            .for_each(|&host| unsafe { dismiss(null_mut(), null_mut(), Box::from_raw(host as *mut Host)) });
    }
}

/// Runs `body` as the main thread of a new runtime, in the JVM that called this thread.
///
/// # Safety
/// `env` is this thread's, and `parent` is a class loader that serves no other runtime.
pub unsafe fn embed(
    env: *mut JNIEnv,
    parent: jobject,
    body: impl FnOnce(&Vm) + Send + 'static,
) -> Result<Retired, String> {
    let (runtime, mut jvm) = (Runtime::new().map_err(|error| error.to_string())?, null_mut());
    // SAFETY: the caller's promise. `retire` gives an array of longs, which is copied whole.
    unsafe {
        jni!(env, GetJavaVM, &mut jvm);
        JVM.get_or_init(|| Ok(jvm as usize));
        let channel = define_classes(env, parent)?;
        let adopt = move |vm: &Vm| {
            vm.extension::<crate::Bridge>().java_half.0.get_or_init(|| Ok(channel));
            body(vm);
        };
        Host::new(&runtime, adopt).map_err(|error| error.to_string())?.run();
        let retire = jni!(env, GetStaticMethodID, channel as jclass, c"retire".as_ptr(), c"()[J".as_ptr());
        check(env)?;
        let hosts = jni!(env, CallStaticObjectMethodA, channel as jclass, retire, std::ptr::null());
        check(env)?;
        let mut guests = vec![0; jni!(env, GetArrayLength, hosts) as usize];
        jni!(env, GetLongArrayRegion, hosts, 0, guests.len() as jint, guests.as_mut_ptr());
        jni!(env, DeleteGlobalRef, channel as jobject);
        Ok(Retired { _runtime: runtime, guests })
    }
}

/// # Safety
/// `env` is this thread's.
unsafe fn check(env: *mut JNIEnv) -> Result<(), String> {
    // SAFETY: the caller's promise.
    unsafe {
        if jni!(env, ExceptionCheck) {
            jni!(env, ExceptionDescribe);
            return Err("the bridge's Java half failed to start, with the exception shown above".into());
        }
    }
    Ok(())
}

/// # Safety
/// `env` is this thread's.
unsafe fn define_classes(env: *mut JNIEnv, parent: jobject) -> Result<usize, String> {
    let native = |name: &CStr, signature: &CStr, function: *const ()| sys::JNINativeMethod {
        name: name.as_ptr().cast_mut(),
        signature: signature.as_ptr().cast_mut(),
        fnPtr: function as *mut c_void,
    };
    let natives = [
        native(c"resume", c"(JJ)J", resume as _),
        native(c"words", c"(J)Ljava/nio/ByteBuffer;", words as _),
        native(c"resize", c"(JI)Ljava/nio/ByteBuffer;", resize as _),
        native(c"headroom", c"()J", headroom as _),
        native(c"open", c"(Ljava/lang/reflect/AccessibleObject;)V", open as _),
        native(c"isAnnotated", c"(Ljava/lang/reflect/Method;)Z", is_annotated as _),
        native(c"runShutdownHooks", c"()V", run_shutdown_hooks as _),
        native(c"admit", c"(JZ)J", admit as _),
        native(c"runJob", c"(J)V", run_job as _),
        native(c"context", c"(J)J", context as _),
        native(c"dismiss", c"(J)V", dismiss as _),
    ];
    // SAFETY: each call has the arguments that its descriptor names, and is checked. Java only reads the archive.
    unsafe {
        let loader = jni!(env, DefineClass, std::ptr::null(), parent, LOADER.as_ptr().cast(), LOADER.len() as jint);
        check(env)?;
        let descriptor = c"(Ljava/nio/ByteBuffer;)Ljava/lang/Class;";
        let boot = jni!(env, GetStaticMethodID, loader, c"boot".as_ptr(), descriptor.as_ptr());
        check(env)?;
        let archive = sys::jvalue { l: direct_buffer(env, ARCHIVE.as_ptr().cast_mut(), ARCHIVE.len()) };
        check(env)?;
        let channel = jni!(env, CallStaticObjectMethodA, loader, boot, &archive);
        check(env)?;
        jni!(env, RegisterNatives, channel, natives.as_ptr(), natives.len() as jint);
        check(env)?;
        Ok(jni!(env, NewGlobalRef, channel) as usize)
    }
}

/// # Safety
/// `env` is this thread's, and the memory stays for as long as Java uses the buffer.
unsafe fn direct_buffer(env: *mut JNIEnv, start: *mut u8, size: usize) -> jobject {
    // SAFETY: the caller's promise.
    unsafe { ((**env).v1_4.NewDirectByteBuffer)(env, start.cast(), size as jlong) }
}

// The natives of `Channel`. Java passes only contexts that it serves, while their Ruby side waits.

unsafe extern "system" fn resume(_: *mut JNIEnv, _: jclass, vm: &Vm, reply: u64) -> u64 {
    // SAFETY: as above.
    unsafe { Port::serve(vm, reply) }
}

unsafe extern "system" fn words(env: *mut JNIEnv, _: jclass, vm: &Vm) -> jobject {
    // SAFETY: the words are cells, and last as long as the thread.
    unsafe { direct_buffer(env, vm.port.words.as_ptr().cast_mut().cast(), size_of_val(&vm.port.words)) }
}

unsafe extern "system" fn resize(env: *mut JNIEnv, _: jclass, vm: &Vm, capacity: jint) -> jobject {
    // SAFETY: the Ruby side waits, and Java forgets its former buffer.
    unsafe {
        let channel = &*(vm.port.bridge.get() as *const Channel);
        channel.resize(capacity as usize).map_or(null_mut(), |start| direct_buffer(env, start, capacity as usize))
    }
}

/// The lowest address and the size of this OS thread's own stack, or zeroes. It may be called on a Ruby stack too.
#[cfg(target_os = "linux")]
pub fn stack_bounds() -> (usize, usize) {
    let (mut attributes, mut lowest, mut size) = (std::mem::MaybeUninit::uninit(), null_mut(), 0);
    // SAFETY: the attributes are read only after they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    (lowest as usize, size)
}

#[cfg(target_os = "macos")]
pub fn stack_bounds() -> (usize, usize) {
    // SAFETY: both calls only read the running thread's own record.
    let (top, size) = unsafe {
        (libc::pthread_get_stackaddr_np(libc::pthread_self()), libc::pthread_get_stacksize_np(libc::pthread_self()))
    };
    (top as usize - size, size)
}

extern "system" fn headroom(_: *mut JNIEnv, _: jclass) -> jlong {
    let (lowest, _) = stack_bounds();
    &raw const lowest as jlong - lowest as jlong
}

unsafe extern "system" fn open(env: *mut JNIEnv, _: jclass, member: jobject) {
    // SAFETY: `member` is an AccessibleObject. A failed look-up leaves its exception for Java.
    unsafe {
        let flag = jni!(env, GetFieldID, jni!(env, GetObjectClass, member), c"override".as_ptr(), c"Z".as_ptr());
        if !flag.is_null() {
            jni!(env, SetBooleanField, member, flag, true);
        }
    }
}

unsafe extern "system" fn is_annotated(env: *mut JNIEnv, _: jclass, method: jobject) -> bool {
    // SAFETY: `method` is a Method. A failed look-up leaves its exception for Java.
    unsafe {
        let bytes = jni!(env, GetFieldID, jni!(env, GetObjectClass, method), c"annotations".as_ptr(), c"[B".as_ptr());
        !bytes.is_null() && !jni!(env, GetObjectField, method, bytes).is_null()
    }
}

/// Does what the JVM does when its last thread ends. `System.exit` would also wait 300 ms for threads in native code.
unsafe extern "system" fn run_shutdown_hooks(env: *mut JNIEnv, _: jclass) {
    // SAFETY: the method takes no arguments. A failed look-up leaves its exception for Java.
    unsafe {
        let class = jni!(env, FindClass, c"java/lang/Shutdown".as_ptr());
        if !class.is_null() {
            let method = jni!(env, GetStaticMethodID, class, c"shutdown".as_ptr(), c"()V".as_ptr());
            if !method.is_null() {
                jni!(env, CallStaticVoidMethodA, class, method, std::ptr::null());
            }
        }
    }
}

unsafe extern "system" fn admit(
    _: *mut JNIEnv,
    _: jclass,
    runtime: *const Runtime,
    is_virtual: bool,
) -> Option<Box<Host>> {
    // SAFETY: the address is from an `Arc` that the first attached thread leaked. The new host has not started.
    unsafe {
        Arc::increment_strong_count(runtime);
        let host = Host::new(&Arc::from_raw(runtime), crate::callback::serve_guest).ok()?;
        Port::serve(host.vm(), DONE);
        host.vm().port.delegation.set(if is_virtual { RUN_JOB } else { 0 });
        Some(host)
    }
}

extern "system" fn context(_: *mut JNIEnv, _: jclass, host: &Host) -> *const Vm {
    host.vm()
}

unsafe extern "system" fn dismiss(_: *mut JNIEnv, _: jclass, host: Box<Host>) {
    host.vm().port.delegation.set(0);
    // SAFETY: the host's Java thread has ended, with its Ruby side waiting for a callback.
    unsafe { Port::serve(host.vm(), DISMISSED) };
}

unsafe extern "system" fn run_job(_: *mut JNIEnv, _: jclass, vm: &Vm) {
    // SAFETY: the virtual thread that hosts `vm` is parked until this returns.
    unsafe { Port::run_job(vm) }
}
