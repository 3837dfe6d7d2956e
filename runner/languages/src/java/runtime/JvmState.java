package faultlens;

import java.io.ByteArrayInputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Collections;
import java.util.Locale;
import java.util.Properties;
import java.util.ResourceBundle;
import java.util.Set;
import java.util.TimeZone;
import java.util.WeakHashMap;

/** The JDK's own state that a cell can change: settings, standard streams and threads. */
final class JvmState {
    private static final int MAX_IDLE_THREADS = 64;
    private static final long THREAD_EXIT_TIMEOUT_MILLIS = 20;
    private static final OutputStream NULL_STREAM = new OutputStream() {
        @Override
        public void write(int value) {}

        @Override
        public void write(byte[] bytes, int start, int length) {}
    };

    final ThreadGroup threads = new ThreadGroup("main");
    private final Set<Thread> idleThreads = Collections.newSetFromMap(new WeakHashMap<>());
    private final TimeZone timeZone = TimeZone.getDefault();
    private final Locale locale = Locale.getDefault();
    private final Locale displayLocale = Locale.getDefault(Locale.Category.DISPLAY);
    private final Locale formatLocale = Locale.getDefault(Locale.Category.FORMAT);
    private final Properties properties = (Properties) System.getProperties().clone();

    void restore() {
        System.setIn(new ByteArrayInputStream(new byte[0]));
        System.setOut(new PrintStream(NULL_STREAM));
        System.setErr(new PrintStream(NULL_STREAM));
        TimeZone.setDefault(timeZone);
        Locale.setDefault(locale);
        Locale.setDefault(Locale.Category.DISPLAY, displayLocale);
        Locale.setDefault(Locale.Category.FORMAT, formatLocale);
        // A cached bundle would keep a `ListResourceBundle` of the program from running again.
        ResourceBundle.clearCache();
        Thread.setDefaultUncaughtExceptionHandler(null);
        if (!properties.equals(System.getProperties())) System.setProperties((Properties) properties.clone());
    }

    boolean hasRunnableThread() {
        Thread[] liveThreads = new Thread[MAX_IDLE_THREADS];
        for (int index = threads.enumerate(liveThreads) - 1; index >= 0; index--) {
            if (liveThreads[index].getState() == Thread.State.RUNNABLE) return true;
        }
        return false;
    }

    /** Whether the last cell left state that could affect the next one, and that only a new JVM removes. */
    @SuppressWarnings("removal")
    boolean isUnusable() throws InterruptedException {
        if (System.getSecurityManager() != null) return true;
        Thread[] liveThreads = new Thread[MAX_IDLE_THREADS];
        int count = threads.enumerate(liveThreads);
        if (count == liveThreads.length) return true;
        for (int index = 0; index < count; index++) {
            Thread thread = liveThreads[index];
            if (idleThreads.contains(thread) && thread.getState() != Thread.State.RUNNABLE) continue;
            for (int waitedMillis = 0; !isIdle(thread); waitedMillis++) {
                if (waitedMillis == THREAD_EXIT_TIMEOUT_MILLIS) return true;
                thread.join(1);
            }
            idleThreads.add(thread);
        }
        return false;
    }

    /** Whether {@code thread} has terminated, or waits in JDK code with no scheduled task. */
    private static boolean isIdle(Thread thread) {
        Thread.State state = thread.getState();
        if (state == Thread.State.RUNNABLE || state == Thread.State.BLOCKED) return false;
        for (StackTraceElement frame : thread.getStackTrace()) {
            String type = frame.getClassName();
            if (!type.startsWith("java.") && !type.startsWith("jdk.") && !type.startsWith("sun.")) return false;
            boolean isScheduler = type.contains("DelayedWorkQueue") || type.equals("java.util.TimerThread");
            if (isScheduler && state == Thread.State.TIMED_WAITING) return false;
        }
        return true;
    }
}
