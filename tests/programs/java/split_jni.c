// The native part of Split.java.
#include <stdint.h>

#include <jni.h>

__attribute__((noinline)) static uint64_t churn_in_c(jint rounds) {
    volatile uint64_t value = 1;
    for (jint i = 0; i < rounds; i++)
        value = value * 31 + value / 1013;
    return value;
}

JNIEXPORT jlong JNICALL Java_Split_throughC(JNIEnv *env, jclass class, jint rounds) {
    jmethodID method = (*env)->GetStaticMethodID(env, class, "calledBack", "(I)J");
    return (jlong)(churn_in_c(rounds) + (uint64_t)(*env)->CallStaticLongMethod(env, class, method, rounds));
}
