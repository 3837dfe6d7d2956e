package faultlens;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.Test;
import org.junit.runner.Description;
import org.junit.runner.Request;
import org.junit.runner.RunWith;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;

/**
 * A key is a test's index among its class's tests, their count, and its name. If a mutant changes the name
 * of a parameterised test, the index identifies it.
 */
final class JUnit4 implements Framework {
    private static final int MAX_CACHED_SELECTIONS = 2000;
    private static final Pattern IDENTITY_HASH = Pattern.compile("[\\w;]@[0-9a-f]{5,8}\\b");

    private final Map<List<String>, Selection> selections = new HashMap<>();

    private static final class Selection {
        final Map<Description, String> keys = new HashMap<>();
        Runner runner;
    }

    @Override
    public Map<String, String> listTests(Class<?> type) throws ReflectiveOperationException {
        Map<String, String> tests = new LinkedHashMap<>();
        if (!hasTests(type)) return tests;
        List<Description> leaves = new ArrayList<>();
        Description root = Request.aClass(type).getRunner().getDescription();
        collectLeaves(root, leaves);
        List<Description> relisted = new ArrayList<>();
        collectLeaves(type.isAnnotationPresent(RunWith.class) ? Request.aClass(type).getRunner().getDescription() : root, relisted);
        Set<Description> listed = new HashSet<>();
        Map<String, Integer> caseCounts = new HashMap<>();
        for (int index = 0; index < leaves.size(); index++) {
            Description leaf = leaves.get(index);
            List<Annotation> annotations = new ArrayList<>(leaf.getAnnotations());
            annotations.addAll(root.getAnnotations());
            if (leaf.getTestClass() != null) annotations.addAll(Arrays.asList(leaf.getTestClass().getAnnotations()));
            // Tests with equal descriptions cannot be run separately.
            if (leaf.getMethodName() != null && listed.add(leaf) && Groups.mayRun(annotations)) {
                String name = getName(leaf), method = name.split("[\\[(]")[0];
                int caseIndex = caseCounts.merge(method, 1, Integer::sum) - 1;
                boolean isRandom = relisted.size() == leaves.size() && !getName(relisted.get(index)).equals(name);
                // A name that would differ in the next run is replaced by the case's index.
                if (isRandom || IDENTITY_HASH.matcher(name).find()) name = method + "[" + caseIndex + "]";
                tests.put(index + " " + leaves.size() + " " + leaf.getDisplayName(), name);
            }
        }
        return tests;
    }

    @Override
    public void runTests(Class<?> type, List<String> keys, Listener listener) {
        Selection selection = selectTests(type, keys);
        if (selection.keys.isEmpty()) return;
        RunNotifier notifier = new RunNotifier();
        notifier.addListener(new RunListener() {
            /** A runner that cannot be filtered runs its other tests too. */
            private boolean isInOtherTest;

            @Override
            public void testStarted(Description test) {
                isInOtherTest = !selection.keys.containsKey(test);
                if (!isInOtherTest) listener.started(selection.keys.get(test), "");
            }

            @Override
            public void testFailure(Failure failure) {
                if (!isInOtherTest) listener.failed(failure.getException());
            }

            @Override
            public void testAssumptionFailure(Failure failure) {
                if (!isInOtherTest) listener.skipped();
            }

            @Override
            public void testIgnored(Description test) {
                if (containsAny(test, selection.keys.keySet())) listener.skipped();
            }

            @Override
            public void testFinished(Description test) {
                if (!isInOtherTest) listener.finished();
                isInOtherTest = false;
            }
        });
        selection.runner.run(notifier);
    }

    private Selection selectTests(Class<?> type, List<String> keys) {
        // The default runner holds only what it has read from the class. Another may hold the program's values.
        boolean isCacheable = type.getClassLoader() == JUnit4.class.getClassLoader()
                && !type.isAnnotationPresent(RunWith.class)
                && !Statics.hasConstantsInAnnotations();
        if (isCacheable && selections.containsKey(keys)) return selections.get(keys);
        Runner runner = Request.aClass(type).getRunner();
        Selection selection = new Selection();
        for (String key : keys) selection.keys.put(findTest(runner.getDescription(), key), key);
        selection.keys.remove(null);
        selection.runner = Request.runner(runner).filterWith(createFilter(selection.keys.keySet())).getRunner();
        if (isCacheable && selections.size() < MAX_CACHED_SELECTIONS) selections.put(keys, selection);
        return selection;
    }

    private static Description findTest(Description root, String key) {
        String[] parts = key.split(" ", 3);
        List<Description> leaves = new ArrayList<>();
        collectLeaves(root, leaves);
        for (Description leaf : leaves) {
            if (leaf.getDisplayName().equals(parts[2]) || "initializationError".equals(leaf.getMethodName())) return leaf;
        }
        return leaves.size() == Integer.parseInt(parts[1]) ? leaves.get(Integer.parseInt(parts[0])) : null;
    }

    private static Filter createFilter(Set<Description> selected) {
        return new Filter() {
            @Override
            public boolean shouldRun(Description tests) {
                return containsAny(tests, selected);
            }

            @Override
            public String describe() {
                return selected.toString();
            }
        };
    }

    private static boolean containsAny(Description tests, Set<Description> selected) {
        for (Description child : tests.getChildren()) {
            if (containsAny(child, selected)) return true;
        }
        return selected.contains(tests);
    }

    private static void collectLeaves(Description tests, List<Description> leaves) {
        if (tests.isTest()) leaves.add(tests);
        for (Description child : tests.getChildren()) collectLeaves(child, leaves);
    }

    private static String getName(Description test) {
        return test.getClassName() + "::" + test.getMethodName();
    }

    private static boolean hasTests(Class<?> type) {
        if (type.isAnnotationPresent(RunWith.class)) return true;
        for (Method method : type.getMethods()) {
            if (method.isAnnotationPresent(Test.class)) return true;
        }
        return false;
    }
}
