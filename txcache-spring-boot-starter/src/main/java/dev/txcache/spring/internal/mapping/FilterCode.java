package dev.txcache.spring.internal.mapping;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.springframework.util.ClassUtils;

/**
 * What the class files of a hook, such as an aspect, show of calls to {@code Session.enableFilter}.
 *
 * <p>Watching a call cannot tell code that leaves a filter off for this caller from code that never
 * enables one. So the hooks in which applications enable filters are read beforehand.
 *
 * @param text the files, whose constants name the methods called; empty if none enables a filter
 */
record FilterCode(String text) {
  static final FilterCode NONE = new FilterCode("");

  /** Reads a class, its superclasses, and the classes of their fields, to which it may delegate. */
  static FilterCode of(Class<?> hook) {
    Set<Class<?>> classes = new LinkedHashSet<>();
    for (Class<?> type = ClassUtils.getUserClass(hook);
        type != null && isApplicationClass(type);
        type = type.getSuperclass()) {
      classes.add(type);
      for (Field field : type.getDeclaredFields()) {
        classes.add(field.getType());
      }
    }
    StringBuilder text = new StringBuilder();
    classes.stream()
        .filter(FilterCode::isApplicationClass)
        .forEach(type -> text.append(read(type)));
    return text.indexOf("enableFilter") < 0 ? NONE : new FilterCode(text.toString());
  }

  private static boolean isApplicationClass(Class<?> type) {
    return type.getClassLoader() != null
        && !type.getName().startsWith("org.springframework.")
        && !type.getName().startsWith("org.hibernate.");
  }

  private static String read(Class<?> type) {
    try (InputStream file = type.getResourceAsStream(ClassUtils.getClassFileName(type))) {
      return file == null ? "" : new String(file.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean enablesFilters() {
    return !text.isEmpty();
  }

  /** Returns the filters that the hook may enable: those that it names, or all if it names none. */
  List<String> mayEnableOf(Set<String> filters) {
    List<String> named = filters.stream().filter(text::contains).toList();
    return named.isEmpty() && enablesFilters() ? List.copyOf(filters) : named;
  }
}
