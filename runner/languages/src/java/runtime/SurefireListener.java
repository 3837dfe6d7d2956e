package faultlens;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** Runs in Surefire's own fork, and logs each result by unique id for maven/reports.rs. */
public final class SurefireListener implements TestExecutionListener {
    private static final String EVENTS_FILE = System.getProperty("faultlens.events");
    /** A test that starts a launcher of its own creates another instance, which must log nothing. */
    private static final AtomicReference<SurefireListener> OUTERMOST = new AtomicReference<>();

    private volatile TestPlan plan;

    @Override
    public void testPlanExecutionStarted(TestPlan startedPlan) {
        if (EVENTS_FILE != null && OUTERMOST.compareAndSet(null, this)) plan = startedPlan;
    }

    @Override
    public void testPlanExecutionFinished(TestPlan finishedPlan) {
        plan = null;
        OUTERMOST.compareAndSet(this, null);
    }

    @Override
    public void executionStarted(TestIdentifier node) {
        logEvent("started", node);
    }

    @Override
    public void executionSkipped(TestIdentifier node, String reason) {
        logEvent("skip", node);
    }

    @Override
    public void executionFinished(TestIdentifier node, TestExecutionResult result) {
        TestExecutionResult.Status status = result.getStatus();
        logEvent(status == TestExecutionResult.Status.SUCCESSFUL ? "pass" : status == TestExecutionResult.Status.FAILED ? "fail" : "skip", node);
    }

    /** Each line is one append, so concurrent forks can share the file and a crash loses nothing. */
    private void logEvent(String event, TestIdentifier node) {
        if (plan == null || !node.getParentId().isPresent()) return;
        String scope = node.isTest() ? "test" : "container";
        String line = Report.formatLine(event, scope, node.getUniqueId(), TestNames.getName(plan, node));
        try (OutputStream file = new FileOutputStream(EVENTS_FILE, true)) {
            file.write(line.getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
