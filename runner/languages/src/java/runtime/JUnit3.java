package faultlens;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import junit.extensions.TestDecorator;
import junit.framework.AssertionFailedError;
import junit.framework.Test;
import junit.framework.TestCase;
import junit.framework.TestResult;
import junit.framework.TestSuite;

/** A key is a class name, followed by the path of indices from that class's suite down to the test. */
final class JUnit3 implements Framework {
    @Override
    public Map<String, String> listTests(Class<?> type) throws Throwable {
        Map<String, String> tests = new LinkedHashMap<>();
        Map<Class<?>, Map<String, String>> ownKeys = new HashMap<>();
        for (Leaf leaf : listLeaves(type)) {
            // A suite of all tests is slow to build, so prefer an equivalent key in the test's own
            // class.
            Class<?> owner = leaf.test.getClass();
            if (!ownKeys.containsKey(owner)) ownKeys.put(owner, getUndecoratedKeys(owner));
            String key = leaf.isDecorated ? null : ownKeys.get(owner).get(leaf.getName());
            tests.put(key == null ? leaf.key : key, leaf.getName());
        }
        return tests;
    }

    @Override
    public void runTests(Class<?> type, List<String> keys, Listener listener) throws Throwable {
        for (String key : keys) runTest(type, key, listener);
    }

    private static void runTest(Class<?> type, String key, Listener listener) throws Throwable {
        String[] path = key.split("/");
        Class<?> root = Class.forName(path[0], false, type.getClassLoader());
        if (root.getClassLoader() == Statics.class.getClassLoader()) Statics.use(root);
        Test test = pruneToPath(createSuite(root), path, 1);
        if (test == null) return;
        test.run(new TestResult() {
            @Override
            public void startTest(Test started) {
                listener.started(key, "");
            }

            @Override
            public void addError(Test failed, Throwable error) {
                listener.failed(error);
            }

            @Override
            public void addFailure(Test failed, AssertionFailedError error) {
                listener.failed(error);
            }

            @Override
            public void endTest(Test ended) {
                listener.finished();
            }
        });
    }

    private static final class Leaf {
        Test test;
        String key;
        boolean isDecorated;

        String getName() {
            return test.getClass().getName() + "::" + ((TestCase) test).getName();
        }
    }

    private static Map<String, String> getUndecoratedKeys(Class<?> type) throws Throwable {
        Map<String, String> keys = new HashMap<>();
        for (Leaf leaf : listLeaves(type)) {
            keys.put(leaf.getName(), leaf.isDecorated || keys.containsKey(leaf.getName()) ? null : leaf.key);
        }
        return keys;
    }

    private static List<Leaf> listLeaves(Class<?> type) throws Throwable {
        List<Leaf> leaves = new ArrayList<>();
        collectLeaves(createSuite(type), type.getName(), false, leaves);
        return leaves;
    }

    private static void collectLeaves(Test test, String key, boolean isDecorated, List<Leaf> leaves) {
        if (test instanceof TestDecorator) {
            collectLeaves(((TestDecorator) test).getTest(), key, true, leaves);
        } else if (test instanceof TestSuite) {
            TestSuite suite = (TestSuite) test;
            for (int index = 0; index < suite.testCount(); index++) {
                collectLeaves(suite.testAt(index), key + "/" + index, isDecorated, leaves);
            }
        } else if (test instanceof TestCase && !test.getClass().getName().startsWith("junit.framework.")) {
            Leaf leaf = new Leaf();
            leaf.test = test;
            leaf.key = key;
            leaf.isDecorated = isDecorated;
            leaves.add(leaf);
        }
    }

    /** The test at the end of {@code path}, wrapped in the decorators along that path. */
    private static Test pruneToPath(Test test, String[] path, int depth) throws ReflectiveOperationException {
        if (test instanceof TestDecorator) {
            Test inner = pruneToPath(((TestDecorator) test).getTest(), path, depth);
            Field innerField = TestDecorator.class.getDeclaredField("fTest");
            innerField.setAccessible(true);
            innerField.set(test, inner);
            return inner == null ? null : test;
        }
        if (depth == path.length) return test;
        int index = Integer.parseInt(path[depth]);
        boolean exists = test instanceof TestSuite && index < ((TestSuite) test).testCount();
        return exists ? pruneToPath(((TestSuite) test).testAt(index), path, depth + 1) : null;
    }

    private static Test createSuite(Class<?> type) throws Throwable {
        if (Launcher.hasAnnotation(type, "org.junit.runner.RunWith")) return null;
        if (Launcher.hasAnnotation(type, "org.junit.Ignore")) return null;
        try {
            Method suite = type.getMethod("suite");
            boolean returnsTest = Test.class.isAssignableFrom(suite.getReturnType());
            if (returnsTest && Modifier.isStatic(suite.getModifiers())) return (Test) suite.invoke(null);
        } catch (InvocationTargetException failure) {
            throw failure.getCause();
        } catch (NoSuchMethodException absent) {
            // Then its test methods are its suite.
        }
        return TestCase.class.isAssignableFrom(type) ? new TestSuite(type) : null;
    }
}
