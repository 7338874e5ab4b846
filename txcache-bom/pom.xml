<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, whose versions of Spring Boot's libraries it would force on whoever imports it. -->
  <groupId>dev.txcache</groupId>
  <artifactId>txcache-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <description>The versions of TxCache's libraries that go together</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.txcache</groupId>
        <artifactId>txcache-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.txcache</groupId>
        <artifactId>txcache-statement</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.txcache</groupId>
        <artifactId>txcache-jdbc</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.txcache</groupId>
        <artifactId>mip-failover</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.txcache</groupId>
        <artifactId>txcache-spring-boot-starter</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.txcache</groupId>
        <artifactId>txcache-testcontainers</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <!-- There is nothing to format here, but every module must know what spotless:apply means. -->
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
