import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** One thread waits in turn for a monitor, a lock, a queue and a notification, and prints the ns of the first two. */
public class Locks {
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final BlockingQueue<String> QUEUE = new ArrayBlockingQueue<>(1);

    static long forMonitor() {
        long start = System.nanoTime();
        synchronized (MONITOR) {
            return System.nanoTime() - start;
        }
    }

    static long forLock() {
        long start = System.nanoTime();
        LOCK.lock();
        return System.nanoTime() - start;
    }

    static void forWork() throws InterruptedException {
        QUEUE.take();
        synchronized (MONITOR) {
            MONITOR.wait(200);
        }
    }

    static void holdWhile(Thread waiter, Thread.State state) throws InterruptedException {
        while (waiter.getState() != state) {
            Thread.sleep(1);
        }
        Thread.sleep(500);
    }

    public static void main(String[] arguments) throws Exception {
        Thread waiter = new Thread(() -> {
            long[] waited = {forMonitor(), forLock()};
            try {
                forWork();
            } catch (InterruptedException unexpected) {
                return;
            }
            System.out.println(waited[0] + " " + waited[1]);
        }, "a waiter with a long name ж");
        LOCK.lock();
        synchronized (MONITOR) {
            waiter.start();
            holdWhile(waiter, Thread.State.BLOCKED);
        }
        holdWhile(waiter, Thread.State.WAITING);
        LOCK.unlock();
        Thread.sleep(200);
        QUEUE.put("work");
    }
}
