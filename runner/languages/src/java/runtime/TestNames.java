package faultlens;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** The names of the JUnit Platform's tests and containers, as in the reports of Surefire 3. */
final class TestNames {
    private static final Pattern INVOCATION_INDEX = Pattern.compile(":#(\\d+)]");

    private TestNames() {}

    /** {@code class::method}, or only the class for a container that is not a method. */
    static String getName(TestPlan plan, TestIdentifier node) {
        String name = node.getLegacyReportingName(), className = findClassName(plan, node);
        TestSource source = node.getSource().orElse(null);
        if (className == null) return name;
        if (!node.isTest() && !(source instanceof MethodSource)) return className;
        if (node.getUniqueId().contains("[engine:junit-vintage]")) {
            // In a JUnit 3 suite, the enclosing class is the suite's and not the test's.
            if (source instanceof MethodSource) className = ((MethodSource) source).getClassName();
        } else if (node.getUniqueId().contains("[class-template-invocation:")) {
            // The legacy name lacks the index of a parameterised class's invocation.
            name = name.replaceFirst("(\\[\\d+])+$", "");
            for (Matcher index = INVOCATION_INDEX.matcher(node.getUniqueId()); index.find(); ) name += "[" + index.group(1) + "]";
        } else if (name.endsWith("()")) {
            name = name.substring(0, name.length() - 2);
        }
        return className + "::" + name;
    }

    private static String findClassName(TestPlan plan, TestIdentifier start) {
        for (TestIdentifier node = start; node != null; node = plan.getParent(node).orElse(null)) {
            TestSource source = node.getSource().orElse(null);
            if (source instanceof ClassSource) return ((ClassSource) source).getClassName();
        }
        return null;
    }
}
