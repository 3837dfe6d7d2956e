package faultlens;

import java.lang.annotation.Annotation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Surefire's {@code groups} and {@code excludedGroups}: JUnit 5's tags, or JUnit 4's categories. */
final class Groups {
    static final List<String> INCLUDED = parseProperty("faultlens.groups");
    static final List<String> EXCLUDED = parseProperty("faultlens.excludedGroups");

    private Groups() {}

    /**
     * False only for a JUnit 4 test that Surefire certainly excludes. A boolean expression of categories is
     * not evaluated here: the tests that it excludes are absent from Surefire's report.
     */
    static boolean mayRun(List<Annotation> annotations) throws ReflectiveOperationException {
        boolean hasExpression = INCLUDED.stream().anyMatch(group -> !group.matches("[\\w.$]+"));
        boolean isIncluded = INCLUDED.isEmpty() || hasExpression || hasCategory(annotations, INCLUDED);
        return isIncluded && !hasCategory(annotations, EXCLUDED);
    }

    private static boolean hasCategory(List<Annotation> annotations, List<String> groups) throws ReflectiveOperationException {
        for (Annotation annotation : annotations) {
            if (!annotation.annotationType().getName().equals("org.junit.experimental.categories.Category")) continue;
            for (Class<?> category : (Class<?>[]) annotation.annotationType().getMethod("value").invoke(annotation)) {
                if (isInGroups(category, groups)) return true;
            }
        }
        return false;
    }

    private static boolean isInGroups(Class<?> category, List<String> groups) {
        if (category == null) return false;
        for (String group : groups) {
            if (("." + category.getName()).replace('$', '.').endsWith("." + group.replace('$', '.').replaceFirst("\\.class$", ""))) return true;
        }
        return isInGroups(category.getSuperclass(), groups) || Arrays.stream(category.getInterfaces()).anyMatch(type -> isInGroups(type, groups));
    }

    private static List<String> parseProperty(String property) {
        List<String> groups = new ArrayList<>(Arrays.asList(System.getProperty(property, "").trim().split("\\s*,\\s*")));
        groups.remove("");
        return groups;
    }
}
