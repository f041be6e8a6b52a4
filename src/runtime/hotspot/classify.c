#include "runtime/hotspot/classify.h"

#include "base/str.h"
#include "codec/java_names.h"

// Each list is of the beginnings of names, between spaces.
static const char collector_prefixes[] =
    "G1 VM_G1 VM_GC VM_Gen VM_Serial VM_Parallel VM_Collect VM_CGC VM_CMS VM_Z VM_X VM_Shenandoah GangWorker "
    "ConcurrentGCThread GCTask Shenandoah Serial DefNew Tenured GenCollectedHeap GenMarkSweep MarkSweep "
    "ContiguousSpace CompactibleSpace CardTable ParallelScavenge ParallelCompact ParNew ParScan PSScavenge "
    "PSParallel PSPromotion PSCardTable ScavengeRoots MarkFromRoots CMS ConcurrentMarkSweep ReferenceProcessor "
    "WeakProcessor OopOopIterate HeapRegion OtherRegionsTable DirtyCardQueue SATBMarkQueue TaskTerminator "
    "ParallelTaskTerminator WorkerThread::run g1_";

static const char compiler_prefixes[] =
    "CompileBroker CompilerThread::thread_entry compiler_thread_entry C2Compiler Compile:: Compiler:: Compilation:: "
    "Phase Matcher Parse CallGenerator GraphKit GraphBuilder Node ConnectionGraph IdealLoopTree IndexSet SuperWord "
    "LinearScan LIR ciEnv ciMethod ciObjectFactory ciTypeFlow ciBytecodeStream JVMCICompiler";

static const char lock_prefixes[] = "ObjectMonitor::enter ObjectMonitor::EnterI ObjectSynchronizer::enter "
                                    "ObjectSynchronizer::slow_enter LightweightSynchronizer::enter "
                                    "InterpreterRuntime::monitorenter SharedRuntime::complete_monitor_locking "
                                    "Runtime1::monitorenter";

static const char idle_prefixes[] = "JVM_MonitorWait JVM_Sleep JVM_WaitForReferencePendingList Unsafe_Park "
                                    "ObjectMonitor::wait Monitor::wait SafepointSynchronize::block "
                                    "SafepointMechanism::process os::PlatformMonitor::wait PlatformMonitor::wait "
                                    "PosixSemaphore:: LinuxWaitBarrier::wait Parker::park os::PlatformEvent::park "
                                    "PlatformEvent::park";

static bool starts_with_any(const char *function, const char *prefixes) {
    for (struct str rest = str_from(prefixes); rest.length;) {
        struct str prefix = str_take_word(&rest);
        if (strncmp(function, prefix.data, prefix.length) == 0)
            return true;
    }
    return false;
}

// ZGC's classes are ZMark, ZHeap and so on. JDK 21 keeps its older form beside it as XMark and XHeap.
static bool is_z_collector(const char *name) {
    return (name[0] == 'Z' || name[0] == 'X') && name[1] >= 'A' && name[1] <= 'Z' && strstr(name, "::");
}

enum frame_role jvm_role_of(const char *function) {
    // A template's demangled name may start with its result's type.
    if (strncmp(function, "void ", strlen("void ")) == 0)
        function += strlen("void ");
    if (starts_with_any(function, collector_prefixes) || is_z_collector(function))
        return ROLE_GC;
    return starts_with_any(function, compiler_prefixes) ? ROLE_COMPILER : ROLE_RUNTIME;
}

static enum wait_class wait_class_of(const struct named_frame *frame) {
    if (!frame->function)
        return WAIT_UNKNOWN;
    if (frame->kind == FRAME_JAVA)
        return java_method_takes_lock(str_from(frame->function)) ? WAIT_LOCK : WAIT_UNKNOWN;
    if (starts_with_any(frame->function, lock_prefixes))
        return WAIT_LOCK;
    return starts_with_any(frame->function, idle_prefixes) ? WAIT_IDLE : WAIT_UNKNOWN;
}

enum wait_class jvm_classify_wait(const struct named_frame *frames, size_t count) {
    enum wait_class class = WAIT_UNKNOWN;
    while (count > 0 && class == WAIT_UNKNOWN)
        class = wait_class_of(&frames[--count]);
    return class;
}
