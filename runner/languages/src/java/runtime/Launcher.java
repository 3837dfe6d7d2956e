package faultlens;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.annotation.Annotation;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The main class of a warm JVM. It serves the engine on descriptor 3, in the protocol that jvm.rs describes. */
public final class Launcher {
    /** Milliseconds that a timed-out test gets to unwind out of the program's code. */
    private static final long UNWIND_TIMEOUT_MILLIS = 500;
    private static final int MAX_TIMEOUT_FACTOR = 6;
    private static final long POLL_INTERVAL_MILLIS = 20;
    private static final String PROPERTY_PREFIX = "faultlens.property.";
    private static final Framework.Listener NULL_LISTENER = new Framework.Listener() {};

    private final Map<String, Framework> frameworks = new HashMap<>();
    private final JvmState jvmState = new JvmState();
    private final OutputStream engineStream;
    private final String[] classDirectories;

    private interface Task {
        void run() throws Throwable;
    }

    private Launcher(OutputStream engineStream, String[] classDirectories) {
        this.engineStream = engineStream;
        this.classDirectories = classDirectories;
    }

    public static void main(String[] classDirectories) throws IOException {
        applySystemProperties();
        FileDescriptor socket = Internals.createDescriptor(3);
        BufferedReader requests = new BufferedReader(new InputStreamReader(new FileInputStream(socket), StandardCharsets.UTF_8));
        try {
            Launcher launcher = new Launcher(new FileOutputStream(socket), classDirectories);
            new Report(launcher.engineStream, false, false).end("ready");
            for (String line; (line = requests.readLine()) != null; ) launcher.handleRequest(Report.parseLine(line));
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(1);
    }

    /** Surefire sets system properties once its JVM has started, so they do not act as options of the JVM. */
    private static void applySystemProperties() {
        System.setProperty("surefire.test.class.path", System.getProperty("java.class.path"));
        for (String name : System.getProperties().stringPropertyNames()) {
            if (name.startsWith(PROPERTY_PREFIX)) System.setProperty(name.substring(PROPERTY_PREFIX.length()), System.clearProperty(name));
        }
    }

    private void handleRequest(String[] request) throws Throwable {
        String command = request[0];
        long timeoutMillis = Long.parseLong(request[2]), warmUpMillis = Long.parseLong(request[3]);
        boolean reloadsClasses = request[1].equals("new");
        ClassLoader loader = reloadsClasses ? new ReloadingClassLoader(classDirectories) : Launcher.class.getClassLoader();
        Report report = new Report(engineStream, command.equals("survey"), command.equals("trace"));
        runOnNewThread(loader, timeoutMillis, warmUpMillis, report, () -> {
            if (command.equals("list")) listTests(request[4], Class.forName(request[5], false, loader)).forEach(report::listed);
            else runSequence(request, loader, report);
        });
    }

    private Map<String, String> listTests(String framework, Class<?> type) throws Throwable {
        return Modifier.isAbstract(type.getModifiers()) ? new HashMap<>() : getFramework(framework).listTests(type);
    }

    /** Runs consecutive tests of one class together. Only the last such group is reported. */
    private void runSequence(String[] request, ClassLoader loader, Report report) {
        for (int index = 4; index < request.length; ) {
            String framework = request[index], className = request[index + 1];
            List<String> keys = new ArrayList<>();
            for (; index < request.length && request[index].equals(framework) && request[index + 1].equals(className); index += 3) {
                keys.add(request[index + 2]);
            }
            Framework.Listener listener = index == request.length ? report : NULL_LISTENER;
            try {
                runTests(framework, Class.forName(className, false, loader), keys, listener);
            } catch (Throwable failure) {
                listener.failed(failure);
            }
        }
    }

    private void runTests(String framework, Class<?> type, List<String> keys, Framework.Listener listener) throws Throwable {
        if (type.getClassLoader() == Launcher.class.getClassLoader()) Statics.use(type);
        if (keys.contains("")) {
            listener.started("", "");
            listTests(framework, type);
            listener.finished();
        } else {
            getFramework(framework).runTests(type, keys, listener);
        }
    }

    /** Runs {@code task} on a new thread, so that no thread-local value or interrupt flag persists. */
    private void runOnNewThread(ClassLoader loader, long timeoutMillis, long warmUpMillis, Report report, Task task)
            throws Throwable {
        Thread testThread = new Thread(jvmState.threads, () -> {
            try {
                task.run();
            } catch (Throwable failure) {
                report.failed(failure);
            }
        }, "main");
        testThread.setContextClassLoader(loader);
        jvmState.restore();
        Probe.beginCell();
        testThread.start();
        long remainingMillis = timeoutMillis;
        // Warm-up time is for class loading, so it is used only while a thread is runnable, and not
        // in a deadlock.
        while (warmUpMillis > 0 && remainingMillis > POLL_INTERVAL_MILLIS && testThread.isAlive()) {
            testThread.join(POLL_INTERVAL_MILLIS);
            if (jvmState.hasRunnableThread()) warmUpMillis -= POLL_INTERVAL_MILLIS;
            else remainingMillis -= POLL_INTERVAL_MILLIS;
        }
        testThread.join(remainingMillis);
        for (int factor = 1; factor < MAX_TIMEOUT_FACTOR && isStarved(testThread, timeoutMillis); factor++) {
            testThread.join(timeoutMillis);
        }
        if (testThread.isAlive()) {
            report.timedOut();
            Probe.stopThreads();
            testThread.interrupt();
            testThread.join(UNWIND_TIMEOUT_MILLIS);
        }
        Probe.finishCell();
        if (testThread.isAlive() || report.ranOutOfMemory || jvmState.isUnusable()) {
            report.end("unusable");
        } else {
            report.end(Statics.reset() ? "stale" : "ready");
        }
    }

    /** Whether the thread is runnable but has had less than half its timeout in CPU time, as on a loaded machine. */
    private static boolean isStarved(Thread testThread, long timeoutMillis) {
        if (testThread.getState() != Thread.State.RUNNABLE) return false;
        return ManagementFactory.getThreadMXBean().getThreadCpuTime(testThread.getId()) < timeoutMillis * 1_000_000 / 2;
    }

    private Framework getFramework(String name) throws ReflectiveOperationException {
        if (!frameworks.containsKey(name)) {
            frameworks.put(name, (Framework) Class.forName("faultlens." + name).getDeclaredConstructor().newInstance());
        }
        return frameworks.get(name);
    }

    static boolean hasAnnotation(Class<?> type, String name) {
        for (Annotation annotation : type.getAnnotations()) {
            if (annotation.annotationType().getName().equals(name)) return true;
        }
        return false;
    }
}
