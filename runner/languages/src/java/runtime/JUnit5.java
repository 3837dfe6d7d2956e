package faultlens;

import java.io.IOException;
import java.io.StringReader;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** The JUnit Platform's engines, except Vintage and TestNG. A key is a unique id. */
final class JUnit5 implements Framework {
    private final org.junit.platform.launcher.Launcher platform = createLauncher();
    private final Map<List<String>, LauncherDiscoveryRequest> requests = new HashMap<>();

    @Override
    public Map<String, String> listTests(Class<?> type) throws IOException {
        LauncherDiscoveryRequestBuilder request = createRequest(DiscoverySelectors.selectClass(type));
        if (!Groups.INCLUDED.isEmpty()) request.filters(TagFilter.includeTags(Groups.INCLUDED));
        if (!Groups.EXCLUDED.isEmpty()) request.filters(TagFilter.excludeTags(Groups.EXCLUDED));
        TestPlan plan = platform.discover(request.build());
        Map<String, String> tests = new LinkedHashMap<>();
        for (TestIdentifier engine : plan.getRoots()) collectTests(plan, engine, tests);
        return tests;
    }

    @Override
    public void runTests(Class<?> type, List<String> keys, Listener listener) throws IOException {
        if (!requests.containsKey(keys)) {
            requests.put(keys, createRequest(keys.stream().map(DiscoverySelectors::selectUniqueId).toArray(DiscoverySelector[]::new)).build());
        }
        platform.execute(requests.get(keys), new TestExecutionListener() {
            private TestPlan plan;

            @Override
            public void testPlanExecutionStarted(TestPlan started) {
                plan = started;
            }

            @Override
            public void executionStarted(TestIdentifier test) {
                if (test.isTest()) listener.started(test.getUniqueId(), TestNames.getName(plan, test));
            }

            @Override
            public void executionSkipped(TestIdentifier test, String reason) {
                executionStarted(test);
                listener.skipped();
                if (test.isTest()) listener.finished();
            }

            @Override
            public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                if (result.getStatus() == TestExecutionResult.Status.ABORTED) listener.skipped();
                if (result.getStatus() == TestExecutionResult.Status.FAILED) {
                    listener.failed(result.getThrowable().orElseGet(AssertionError::new));
                }
                if (test.isTest()) listener.finished();
            }
        });
    }

    /** From version 1.8, a launcher outside a session looks for its engines again at every request. */
    private static org.junit.platform.launcher.Launcher createLauncher() {
        try {
            Method openSession = LauncherFactory.class.getMethod("openSession");
            return (org.junit.platform.launcher.Launcher) openSession.getReturnType().getMethod("getLauncher").invoke(openSession.invoke(null));
        } catch (ReflectiveOperationException unsupported) {
            return LauncherFactory.create();
        }
    }

    private static LauncherDiscoveryRequestBuilder createRequest(DiscoverySelector... selectors) throws IOException {
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        Properties parameters = new Properties();
        parameters.load(new StringReader(System.getProperty("faultlens.configurationParameters", "")));
        for (String name : parameters.stringPropertyNames()) request.configurationParameter(name, parameters.getProperty(name));
        return request.selectors(selectors)
                .filters(EngineFilter.excludeEngines("junit-vintage", "testng"))
                .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
                .configurationParameter("junit.platform.stacktrace.pruning.enabled", "false");
    }

    /** A parameterised test or class, or a factory, shows its tests only when it runs. */
    private static void collectTests(TestPlan plan, TestIdentifier node, Map<String, String> tests) {
        if (!plan.getChildren(node).isEmpty()) {
            for (TestIdentifier child : plan.getChildren(node)) collectTests(plan, child, tests);
        } else if (node.isTest() || node.getSource().orElse(null) instanceof MethodSource || node.getUniqueId().contains("class-template:")) {
            tests.put(node.getUniqueId(), TestNames.getName(plan, node));
        }
    }
}
