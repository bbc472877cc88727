# Builds the double of one package. install.py copies this file into that package's folder.
cmake_minimum_required(VERSION 3.20)
get_filename_component(package ${CMAKE_CURRENT_SOURCE_DIR} NAME)
project(${package})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/* srv/* action/*)
rosidl_generate_interfaces(${package} ${interfaces} DEPENDENCIES builtin_interfaces sensor_msgs)
ament_package()
