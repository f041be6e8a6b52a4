/**
 * Spends its time in three known parts, and prints the ns of each: inlined arithmetic, deep recursion, and JNI code
 * that calls back into Java. Arguments: the JNI library, seconds of CPU time, and "wait" to stop once warm.
 */
public class Split {
    static long mix(long value) {
        return (value ^ (value >>> 29)) * 0x9e3779b97f4a7c15L + value / 1009; // the inlined line
    }

    static long arithmetic(int rounds) {
        long value = rounds;
        for (int i = 0; i < rounds; i++) {
            value = mix(value); // the calling line
        }
        return value;
    }

    static long descend(int depth) {
        return depth == 0 ? bottom(200_000) : descend(depth - 1) + 1;
    }

    static long bottom(int rounds) {
        long value = rounds;
        for (int i = 0; i < rounds; i++) {
            value = value * 31 + value / 1013;
        }
        return value;
    }

    static native long throughC(int rounds);

    static long calledBack(int rounds) {
        return bottom(rounds);
    }

    static long[] run(String seconds) {
        long[] spent = new long[3];
        for (long end = Burn.deadline(seconds), last = Burn.cpuNanos(); last < end; ) {
            for (int part = 0; part < 3; part++) {
                // A busy kernel takes the CPU away in the call that reads the clock, so it is read seldom.
                for (long until = System.nanoTime() + (5 - part) * 30_000_000L; System.nanoTime() < until; ) {
                    Burn.sink += part == 0 ? arithmetic(300_000) : part == 1 ? descend(300) : throughC(80_000);
                }
                long now = Burn.cpuNanos();
                spent[part] += now - last;
                last = now;
            }
        }
        return spent;
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        if (arguments.length > 2) {
            run("0.3");
            Burn.awaitLine();
        }
        long[] spent = run(arguments[1]);
        System.out.println(spent[0] + " " + spent[1] + " " + spent[2]);
    }
}
